//! Tables as people and spreadsheets save them.

use crate::support::*;

const CLEAN: &str = "dose,solvent,yield\n0.5,water,0.125\n1.5,water,0.4\n1.5,oil,0.72\n1200.25,oil,0.011\n";
const TRACE: &str = "trace --problem 'table(file=t.csv, target=yield)' --policy grid -T 4";

#[test]
fn every_way_of_saving_a_table_gives_the_same_problem() {
    let lab = Lab::new();
    lab.write("t.csv", CLEAN);
    let clean = text(&lab.ok(TRACE).stdout);
    assert!(clean.starts_with("step,action,reward,regret,x1,x2,x3\n1,0,0.125,0.595,0.5,0,1\n"), "{clean}");
    let numbered = |name: &str, first: usize| -> String {
        let label = |row: usize| if row == 0 { name.into() } else { (row - 1 + first).to_string() };
        CLEAN.lines().enumerate().map(|(row, line)| format!("{},{line}\n", label(row))).collect()
    };
    let texts = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', ";").replace("1200", "1_200").replace('.', ",").replace('_', "."),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , ").replace("yield", "YIELD"),
        format!("Yield\nRuns of March, by dose\n\n{}", CLEAN.replace('\n', "\n,,\n\n")),
        format!("sep=;\n{}", CLEAN.replace(',', ";")),
        CLEAN.replace('\n', ",,\n"),
        CLEAN.replace("0.125", "12.5%").replace("0.4", "40 %").replace("0.72", "72%").replace("0.011", "1.1%"),
        CLEAN.replace("1200.25", "\"1,200.25\""),
        numbered("", 0),
        numbered("experiment", 1),
        numbered("ID", 101),
    ];
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        lab.write("t.csv", &variant);
        assert_eq!(text(&lab.ok(TRACE).stdout), clean, "{}", text(&variant));
    }
}

#[test]
fn a_cell_that_cannot_be_read_is_named() {
    let lab = Lab::new();
    for (table, complaint) in [
        (CLEAN.replace("0.4", "n/a"), "t.csv, line 3, column 3 (`yield`): `n/a` is not a number"),
        (
            CLEAN.replace("\n1.5,oil", "\n\n1.S,oil").replace('\n', "\r\n"),
            "line 5, column 1 (`dose`): `1.S` is not a number",
        ),
        (CLEAN.replace("0.72", ""), "line 4, column 3 (`yield`): an empty cell"),
        (CLEAN.replace("0.72", "NaN"), "`NaN` is not a number"),
        (CLEAN.replace("0.72", "0,72"), "line 4: more cells than the header"),
        (CLEAN.replace("0.72", "72%"), "has no % sign"),
        (CLEAN.replace("yield", "yields"), "did you mean `yields`"),
        ("x;yield\n5;1.234\n7;2.500\n".into(), "add decimal=point or decimal=comma"),
        ("x,yield\n".into(), "no rows"),
        (format!("{CLEAN}Total,,1.256\n"), "line 6, column 1 (`dose`): `Total` looks like a summary"),
        (CLEAN.replace("25,oil", "25,Oil"), "differs from `oil` only in case"),
        (CLEAN.replace("25,oil", "25,ｏil."), "differs from `oil`"),
        ("layers,heat,yield\n1,20,5\n2,20,6\n3,40,7\n".into(), "may be an input or may number the rows"),
    ] {
        lab.write("t.csv", table);
        lab.refuses(TRACE, complaint);
    }
}

#[test]
fn repeated_rows_are_one_action_that_pays_one_of_its_measurements() {
    let lab = Lab::new();
    lab.write("t.csv", "x,y\n5,1\n7,10\n5,3\n");
    let trace = rows(&lab.ok("trace --problem 'table(file=t.csv, target=y)' --policy grid -T 100").stdout);
    let paid: std::collections::BTreeSet<&str> = trace.iter().step_by(2).map(|row| row["reward"].as_str()).collect();
    assert_eq!((Vec::from_iter(paid), number(&trace[99], "regret")), (vec!["1", "3"], 50.0 * 8.0));
}

#[test]
fn arms_come_from_counts_or_rates() {
    let lab = Lab::new();
    lab.write("ads.csv", "ad;Impressions;Clicks;CTR\nred;1.000;40;4%\nblue;200;10;5%\n");
    for columns in ["successes=clicks, trials=impressions", "rate=ctr"] {
        let trace =
            rows(&lab.ok(&format!("trace --problem 'bernoulli(file=ads.csv, {columns})' --policy grid -T 2")).stdout);
        assert!((number(&trace[1], "regret") - 0.01).abs() < 1e-15);
    }
    lab.refuses("trace --problem 'bernoulli(file=ads.csv, rate=clicks)' --policy grid", "line 2, column 3");
    for rows_below in ["1.500E+03,150\n10,2", "\"1,500\",150\n\"1,000\",200", "1500.000,150.000\n10.000,2.000"] {
        lab.write("ads.csv", format!("n,s\n{rows_below}\n"));
        let trace =
            rows(&lab.ok("trace --problem 'bernoulli(file=ads.csv, successes=s, trials=n)' --policy grid -T 1").stdout);
        assert_eq!(number(&trace[0], "regret"), 0.1, "{rows_below}");
    }
}

#[test]
fn a_study_file_reads_the_same_from_windows() {
    let (lab, study) =
        (Lab::new(), "problems = ['bernoulli(arms=3)']\npolicies = ['ucb']\nhorizon = 1e1\nreplicates = 4\n");
    lab.write("a.toml", study);
    lab.write(
        "b.toml",
        format!("\u{feff}{}", study.replace('\n', "\r\n").replace("horizon", "Horizon").replace("ucb", "UCB")),
    );
    lab.ok("run a.toml --out a");
    lab.ok("run b.toml --out b");
    lab.assert_same("a", "b");
}
