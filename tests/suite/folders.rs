//! What `run` writes, and what it will not overwrite.

use crate::support::*;

const RUN: &str = "run --problem 'bernoulli(means=[0.2,0.7])' --policy grid --policy ucb -T 10 -n 5";

#[test]
fn the_files_have_their_documented_columns() {
    let lab = Lab::new();
    let output = lab.ok(&format!("{RUN} --sweep batch=1,2 --out o -q"));
    assert!(output.stdout.is_empty() && output.stderr.is_empty());
    let curve = "step,replicates,mean,ci_low,ci_high,std_error,sd,q05,q25,median,q75,q95";
    for (file, columns) in [
        ("regret", curve),
        ("reward", curve),
        ("simple_regret", curve),
        ("best_action_rate", curve),
        ("summary", &format!("metric,{curve}")),
        ("replicates", "replicate,regret,reward,simple_regret,best_action_rate,recommended_gap"),
        ("comparisons", "versus,mean,ci_low,ci_high,std_error,p_value,p_adjusted,win_rate"),
        ("actions", "action,rank,share"),
        ("timing", "replicates,seconds,ns_per_step"),
    ] {
        assert!(
            text(&lab.read(&format!("o/{file}.csv"))).starts_with(&format!("problem,policy,batch,{columns}\n")),
            "{file}"
        );
    }
    assert!(text(&lab.read("o/actions.csv")).contains("bernoulli,grid,1,0,2,0.5\nbernoulli,grid,1,1,1,0.5\n"));
    assert!(
        text(&lab.ok("wide o").stdout).starts_with("step,grid batch=1,grid batch=1 low,grid batch=1 high,ucb batch=1,")
    );
    lab.ok("plot o --format png --log-x --log-y --band quantiles --only policy=ucb");
    assert!(lab.read("o/sweep.png").starts_with(b"\x89PNG"));
}

#[test]
fn another_studys_results_need_force_which_spares_other_files() {
    let lab = Lab::new();
    lab.ok(&format!("{RUN} --sweep delay=0,1 --out o"));
    lab.write("o/notes.csv", "mine");
    let before = lab.read("o/regret.csv");
    lab.refuses(&format!("{RUN} --out o"), "--force");
    assert_eq!(lab.read("o/regret.csv"), before);
    lab.ok(&format!("{RUN} --out o --force"));
    assert!(lab.read("o/notes.csv") == b"mine" && !lab.path("o/sweep.svg").exists());

    lab.write("mine/summary.csv", "mine");
    lab.refuses(&format!("{RUN} --out mine"), "already holds summary.csv");
    lab.write("study.toml", "problems = ['branin']\npolicies = ['grid']");
    lab.refuses("run study.toml --out . --force", "did not write");
    lab.refuses(&format!("{RUN} --out study.toml/below"), "cannot write");
}

#[test]
fn a_run_without_a_folder_finds_a_free_one() {
    let lab = Lab::new();
    let folder = || text(&lab.ok(RUN).stdout).split_whitespace().last().unwrap().to_owned();
    let first = folder();
    assert!(first.starts_with("results/") && folder() == first);
    lab.write(&format!("{first}/study.toml"), "someone else's");
    assert_eq!(folder(), format!("{first}-2"));
}

#[test]
fn labels_tell_namesakes_apart_and_stay_text() {
    let lab = Lab::new();
    lab.write("s.toml", r#"problems = ["bernoulli(arms=2, label=@x)"]
        policies = ["ucb", "ucb(c=0.5)", "thompson(prior=[1,2])", "thompson", 'grid(label="=1+1")', 'random(label="<b>&\"")', 'moss(label="$x^2$")']"#);
    lab.ok("run s.toml -T 10 -n 3 --out o");
    let timing = rows(&lab.read("o/timing.csv"));
    let labels: Vec<&str> = timing.iter().map(|row| row["policy"].as_str()).collect();
    assert_eq!(
        labels,
        ["ucb c=2", "ucb c=0.5", "thompson prior=[1 2]", "thompson prior=[1 1]", "'=1+1", "<b>&\"", "$x^2$"]
    );
    assert_eq!(timing[0]["problem"], "'@x");
    let picture = text(&lab.read("o/regret.svg"));
    assert!(
        [">=1+1<", "&lt;b&gt;&amp;", ">$x^2$<"].iter().all(|part| picture.contains(part)) && !picture.contains("<b>")
    );
}

#[test]
fn pictures_of_degenerate_results_hold_no_nan() {
    let lab = Lab::new();
    for study in ["-T 1 -n 1", "-T 9 -n 2 --sweep delay=3"] {
        lab.ok(&format!("run --problem 'gaussian(means=[-1,-1], noise=0)' --policy grid {study} --out o --force"));
        for style in ["", "--log-x --log-y"] {
            for file in text(&lab.ok(&format!("plot o {style}")).stdout).lines() {
                let picture = text(&lab.read(file));
                assert!(!picture.contains("NaN") && !picture.contains("inf"), "{study} {style} {file}");
            }
        }
    }
}
