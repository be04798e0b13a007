//! `scripts/bisect`, on a small history of the scene. It goes by calls, which need no clock.

use std::fs;

use tempfile::TempDir;

use crate::*;

#[derive(Clone, Copy, PartialEq)]
enum Commit {
    Fast,
    Slow,
    DoesNotBuild,
}
use Commit::*;

struct History {
    repository: TempDir,
    commits: Vec<String>,
}

fn git(repository: &TempDir, arguments: &[&str]) -> String {
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
    succeed(Command::new("git").current_dir(repository).args(identity).args(arguments)).trim().to_owned()
}

impl History {
    fn of(kinds: &[Commit]) -> Self {
        let (repository, source) = (tempfile::tempdir().unwrap(), include_str!("scene.c"));
        git(&repository, &["init", "--quiet"]);
        let commit = |(number, kind): (usize, &Commit)| {
            let source = match kind {
                Fast => source.to_owned(),
                Slow => source.replace("\"water_draws\", 1)", "\"water_draws\", 3)"),
                DoesNotBuild => "#error unfinished\n".to_owned(),
            };
            fs::write(repository.path().join("scene.c"), format!("{source}/* {number} */\n")).unwrap();
            git(&repository, &["add", "scene.c"]);
            git(&repository, &["commit", "--quiet", "-m", &format!("Change {number}")]);
            git(&repository, &["rev-parse", "HEAD"])
        };
        let commits = kinds.iter().enumerate().map(commit).collect();
        Self { repository, commits }
    }

    fn bisect(&self) -> Output {
        let mut bisect = script("bisect");
        bisect.current_dir(&self.repository).args([&self.commits[0], "HEAD", "--run", "./scene size=24"]);
        bisect.args(["--build", "cc -o scene scene.c -lEGL -lGLESv2", "--frames", "12", "--program", "water"]);
        run(bisect.args(["--metric=work", "--max-runs=1"]))
    }
}

#[test]
fn the_planted_commit_is_found_past_one_that_does_not_build() {
    // The broken commits lie in the middle, where a bisection starts.
    let history = History::of(&[Fast, Fast, Fast, DoesNotBuild, DoesNotBuild, Fast, Slow, Slow]);
    fs::write(history.repository.path().join("scene.c"), "unsaved work").unwrap();
    let output = history.bisect();
    assert_eq!(exits(0, &output), format!("First slow commit: {} Change 6\n", history.commits[6]));
    assert!(
        stderr(&output).contains("it does not build") && stderr(&output).contains("Regression: water"),
        "{output:?}"
    );

    assert_eq!(fs::read_to_string(history.repository.path().join("scene.c")).unwrap(), "unsaved work");
    assert_eq!(git(&history.repository, &["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_skipped_commit_that_could_be_the_one_is_listed_too() {
    let history = History::of(&[Fast, DoesNotBuild, Slow]);
    assert_eq!(
        exits(1, &history.bisect()),
        format!("{} Change 2\n{} Change 1\n", history.commits[2], history.commits[1])
    );
}

#[test]
fn no_commit_is_blamed_where_nothing_got_slower() {
    let output = History::of(&[Fast, Fast, Fast]).bisect();
    assert_eq!(exits(1, &output), "");
    assert!(stderr(&output).contains("HEAD is not slower than"), "{output:?}");
}
