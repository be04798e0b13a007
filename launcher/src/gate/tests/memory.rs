use super::*;

const MIB: u64 = 1 << 20;

/// A run whose terrain holds 100 MiB, and whose labels hold and take these.
fn holding(peak_bytes: u64, growth: f64, uploads: f64) -> Report {
    let mut report = exact_report(&game());
    let rows = format!(
        "kind,label,format,size,function,count,bytes,peak_bytes,growth_bytes_per_frame,upload_bytes_per_frame\n\
         buffer,,,,load_terrain,1,{0},{0},0,0\n\
         texture,,RGBA8,64x64,make_label,1,{peak_bytes},{peak_bytes},{growth},{uploads}\n",
        100 * MIB
    );
    report.memory = csv::Reader::from_reader(rows.as_bytes()).deserialize().map(|row| row.unwrap()).collect();
    report.run.memory = Some(Memory {
        peak_bytes: 100 * MIB + peak_bytes,
        growth_bytes_per_frame: Some(growth),
        upload_bytes_per_frame: Some(uploads),
        usual_upload_bytes_per_frame: Some(uploads),
        ..Memory::default()
    });
    report
}

fn by_work(base: impl IntoIterator<Item = Report>, new: impl IntoIterator<Item = Report>) -> Comparison {
    compare(Some(&side(base)), &side(new), None, &gate("--metric work"), 1).unwrap()
}

#[test]
fn each_figure_fails_alone_and_names_what_grew() {
    let base = || holding(MIB, 0.0, 1e5);
    for (label, new) in [
        ("peak memory", holding(20 * MIB, 0.0, 1e5)),
        ("memory growth", holding(MIB, 1_024.0, 1e5)),
        ("uploads", holding(MIB, 0.0, 2e5)),
    ] {
        let comparison = by_work([base()], [new.clone()]);
        let failed = Vec::from_iter(comparison.rows.iter().filter(|row| row.verdict == Verdict::Regression));
        assert_eq!((comparison.outcome, failed.len(), &*failed[0].label), (Outcome::Regression, 1, label));
        assert_eq!(failed[0].remark, "most of all in textures of 64x64 RGBA8, made in make_label");
        assert_eq!(by_work([new], [base()]).row(label).verdict, Verdict::Improvement);
    }
}

#[test]
fn a_small_change_passes_and_so_does_a_side_with_no_figures() {
    assert_eq!(by_work([holding(MIB, 0.0, 0.0)], [holding(9 * MIB, 100.0, 1_000.0)]).outcome, Outcome::Pass);
    let against_old = by_work([exact_report(&game())], [holding(900 * MIB, 1e6, 1e6)]);
    assert!(against_old.outcome == Outcome::Pass && against_old.rows.iter().all(|row| row.subject != Subject::Memory));
}

#[test]
fn runs_that_differ_as_much_among_themselves_leave_it_unclear() {
    let runs = |peaks: [u64; 3]| peaks.map(|peak| holding(peak * MIB, 0.0, 0.0));
    assert_eq!(by_work(runs([1, 2, 60]), runs([40, 50, 55])).row("peak memory").verdict, Verdict::Unclear);
}

#[test]
fn a_budget_that_is_made_from_a_run_holds_all_three() {
    let figures = ["peak_memory_bytes", "memory_growth_bytes_per_frame", "upload_bytes_per_frame"].map(String::from);
    let path = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&path, new_budget::render(&side([holding(MIB, 0.0, 1e5)]), 20.0, &figures).unwrap()).unwrap();
    let exceeded = |run: Report| {
        let limits = Budget::load(path.path())?.check(&side([run]), &[])?;
        Ok::<_, crate::ui::error::Error>(Vec::from_iter(limits.iter().map(|limit| limit.exceeded)))
    };
    assert_eq!(exceeded(holding(2 * MIB, 0.0, 1.1e5)).unwrap(), [false; 3]);
    assert_eq!(exceeded(holding(30 * MIB, 16.0, 2e5)).unwrap(), [true; 3]);
    assert!(exceeded(exact_report(&game())).is_err());
}
