//! The commands in the manual work, and so do the example studies.
#![cfg(unix)]

use std::path::{Path, PathBuf};
use std::process::Command;

use regretlab::{Registry, Study};

use crate::support::*;

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

/// Runs each page's `sh` blocks in order, in a folder of their own. `console` blocks are not run:
/// they build the project, or need other programs.
#[test]
fn every_command_in_the_manual_succeeds() {
    let program = Path::new(env!("CARGO_BIN_EXE_regretlab")).parent().unwrap();
    let mut blocks = 0;
    for page in [files("", "md"), files("docs", "md")].concat() {
        let (lab, markdown) = (Lab::new(), std::fs::read_to_string(&page).unwrap());
        std::os::unix::fs::symlink(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples"), lab.path("examples"))
            .unwrap();
        for script in markdown.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("sh\n")) {
            let path = format!("{}:{}", program.display(), std::env::var("PATH").unwrap());
            let output =
                Command::new("sh").args(["-ec", script]).env("PATH", path).current_dir(lab.path("")).output().unwrap();
            assert!(output.status.success(), "{}:\n{script}\n{}", page.display(), text(&output.stderr));
            blocks += 1;
        }
    }
    assert!(blocks >= 10);
}

#[test]
fn every_example_study_is_valid() {
    let examples = files("examples", "toml");
    assert!(examples.len() >= 6);
    for path in examples {
        Study::read(&path).and_then(|study| study.plan(&Registry::default())).unwrap_or_else(|error| panic!("{error}"));
    }
}
