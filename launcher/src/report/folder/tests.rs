use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;

use super::*;

/// A report beside the folder `outside`, which has one file. The report has links of each kind to both.
fn report_with_links() -> (tempfile::TempDir, Folder) {
    let top = tempfile::tempdir().unwrap();
    let (report, outside) = (top.path().join("report"), top.path().join("outside"));
    [&report, &outside].iter().for_each(|path| fs::create_dir(path).unwrap());
    fs::write(outside.join("file"), "precious").unwrap();
    symlink(&outside, report.join("folder")).unwrap();
    symlink(outside.join("file"), report.join("soft")).unwrap();
    fs::hard_link(outside.join("file"), report.join("hard")).unwrap();
    (top, Folder::new(report))
}

#[test]
fn nothing_outside_is_read() {
    let (top, folder) = report_with_links();
    for name in ["soft", "folder/file", "../outside/file", top.path().join("outside/file").to_str().unwrap()] {
        assert!(folder.open(name).is_err() && folder.size(name).is_err(), "{name}");
    }
    let error = folder.child("folder").open("file").unwrap_err();
    assert_eq!(error.to_string(), "folder is a link, not a folder");
    assert_eq!(Folder::new(folder.path().join("folder")).read("file", 1).unwrap(), b"precious");
}

#[test]
fn nothing_outside_is_changed() {
    let (top, folder) = report_with_links();
    for name in ["folder/file", "folder/new", "../outside/file"] {
        assert!(folder.create(name).is_err() && folder.remove(name).is_err(), "{name}");
    }
    for name in ["soft", "hard"] {
        folder.create(name).unwrap().write_all(b"a").unwrap();
        assert_eq!(folder.read(name, 1).unwrap(), b"a");
    }
    folder.remove("folder").unwrap();
    assert_eq!(fs::read_dir(top.path().join("outside")).unwrap().count(), 1);
    assert_eq!(fs::read(top.path().join("outside/file")).unwrap(), b"precious");
}

#[test]
fn a_file_past_the_limit_is_refused() {
    let (_top, folder) = report_with_links();
    let file = folder.create("made/large").unwrap();
    file.set_len(1 << 20).unwrap();
    assert_eq!(folder.read("made/large", 1).unwrap().len(), 1 << 20);
    file.set_len((1 << 20) + 1).unwrap();
    assert!(folder.read("made/large", 1).unwrap_err().to_string().contains("larger than 1 MiB"));
}
