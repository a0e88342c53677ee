//! Figures from independent code, from papers, and from faults that other tools have had.

use regretlab::{Metric, Study};

use crate::support::*;

const ARMS: &str = "bernoulli(arms=10)";
const EASY: &str = "bernoulli(means=[0.9,0.1])";
const WORKED: &str = "function(f=\"(x-0.47)^2*sin(3*x)\", bounds=[0,1], points=101)";

#[test]
fn thompson_matches_independent_code_in_mean_and_quantiles() {
    for (problem, horizon, replicates, mean, error, quantiles) in [
        (ARMS, 1000, 10_000, 28.166, 0.010, [11.36, 25.14, 54.93]),
        (ARMS, 10_000, 4000, 46.376, 0.031, [14.78, 39.19, 100.9]),
        (ARMS, 1_000_000, 500, 97.46, 0.67, [23.7, 72.2, 241.0]),
        ("bernoulli(means=[0.9,0.8])", 10_000, 10_000, 10.158, 0.010, [1.6, 8.1, 23.4]),
        ("bernoulli(means=[0.05,0.04])", 100_000, 3000, 32.555, 0.052, [6.99, 26.66, 72.79]),
    ] {
        let found = outcome(problem, "thompson", horizon, replicates);
        assert_near(found.summary(Metric::Regret), mean, error);
        for (quantile, level) in quantiles.into_iter().zip([0.05, 0.5, 0.95_f64]) {
            // Regret can sit on a lattice, so the level must lie between the shares below and up to it.
            let share = |edge: f64| {
                found.replicates.iter().filter(|last| last.regret < edge).count() as f64 / replicates as f64
            };
            let allowed = 4.0 * (level * (1.0 - level) / replicates as f64).sqrt();
            assert!(
                share(quantile - 1e-6) < level + allowed && share(quantile + 1e-6) > level - allowed,
                "{problem} {horizon} {level}"
            );
        }
    }
}

#[test]
fn ucb_random_and_gp_ucb_match_independent_code() {
    assert_near(regret(ARMS, "ucb", 1000, 10_000), 130.33, 0.06);
    assert_near(regret(ARMS, "random", 1000, 10_000), 1000.0 * (10.0 / 11.0 - 0.5), 0.0);
    let gp = |kernel| format!("gp-ucb(kernel={kernel}, lengthscale=0.2, variance=1, mean=0, noise=0.1, kappa=2)");
    assert_near(regret(LINE, &gp("rbf"), 1000, 2000), 8.359, 0.028);
    let plane =
        "function(f=\"(x1-0.47)^2*sin(3*x1)+(x2-0.47)^2*sin(3*x2)\", bounds=[[0,1],[0,1]], points=32, noise=0.1)";
    assert_near(regret(plane, &gp("matern52"), 1000, 60), 60.17, 0.22);
}

/// Baudry, Kaufmann and Maillard (2020), tables 4 and 5: 10,000 instances each.
#[test]
fn the_published_tables_hold() {
    for (problem, policy, figures) in [
        (ARMS, "thompson", [13.8, 27.8, 45.8, 52.2]),
        (ARMS, "imed", [15.1, 31.9, 51.2, 57.6]),
        ("gaussian(arms=10)", "thompson", [41.2, 76.4, 118.5, 132.6]),
        ("gaussian(arms=10)", "imed", [45.1, 82.1, 124.0, 138.1]),
    ] {
        let results = study(problem, policy, 20_000, 1500).set("checkpoints", "100,1000,10000").unwrap().run().unwrap();
        for (found, figure) in results.outcomes()[0].curve(Metric::Regret).into_iter().zip(figures) {
            assert_near(found, figure, found.sd.unwrap() / 100.0);
        }
    }
}

#[test]
fn greedy_play_on_the_testbed_earns_about_one_and_finds_the_best_a_third_of_the_time() {
    let greedy = outcome("gaussian(arms=10)", "epsilon-greedy(epsilon=0)", 1000, 4000);
    assert!((0.95..1.1).contains(&(greedy.summary(Metric::Reward).mean / 1000.0)));
    assert!((0.3..0.4).contains(&greedy.summary(Metric::BestActionRate).mean));
}

#[test]
fn the_worked_example_plays_its_published_points_and_stays() {
    let policy = "gp-ucb(kernel=rbf, lengthscale=1, variance=1, mean=0, noise=0, kappa=1, start=ends)";
    let trace = rows(&Lab::new().ok(&format!("trace --problem '{WORKED}' --policy '{policy}' -T 7")).stdout);
    assert_eq!(
        trace.iter().map(|row| row["x"].as_str()).collect::<Vec<_>>(),
        ["0", "1", "0.53", "0.91", "0.82", "0.87", "0.87"]
    );
    for (row, reward) in
        trace.iter().zip([0.0, 0.039_640_610, 0.003_599_336, 0.077_453_451, 0.077_178_752, 0.081_105_096])
    {
        assert!((number(row, "reward") - reward).abs() < 1e-9);
    }
    assert!((regret(WORKED, policy, 1_000_000, 2).mean - 0.207_653_332).abs() < 1e-9);
}

#[test]
fn bare_gp_policies_solve_the_worked_example_by_step_15() {
    for policy in ["gp-ucb", "gp-ei"] {
        let solved =
            outcome(WORKED, policy, 15, 1000).replicates.iter().filter(|last| last.simple_regret <= 1e-3).count();
        assert!(solved >= 950, "{policy}: {solved}");
    }
}

/// hyperopt 0.3.0 over 200 seeds: mean and standard deviation.
#[test]
fn tpe_and_random_search_match_hyperopt() {
    for (policy, horizon, cumulative, simple) in [
        ("tpe", 50, (1.918, 0.075), (3.8e-5, 5.7e-5)),
        ("tpe", 100, (3.478, 0.086), (4.8e-6, 6.8e-6)),
        ("random", 50, (2.278, 0.181), (3.6e-4, 7.6e-4)),
        ("random", 100, (4.557, 0.257), (9.2e-5, 2.0e-4)),
    ] {
        let found = outcome(&WORKED.replace("101", "100001"), policy, horizon, 2000);
        assert_near(found.summary(Metric::Regret), cumulative.0, cumulative.1 / 200_f64.sqrt());
        assert_near(found.summary(Metric::SimpleRegret), simple.0, simple.1 / 200_f64.sqrt());
    }
}

#[test]
fn replicates_do_not_share_a_seed() {
    let found = regret(EASY, "random", 1000, 4000);
    assert_near(found, 400.0, 0.0);
    assert!((found.sd.unwrap() - 12.65).abs() < 4.0 * 12.65 / 8000_f64.sqrt());
}

#[test]
fn ties_do_not_go_to_the_first_arm() {
    for problem in [EASY, "bernoulli(means=[0.1,0.9])"] {
        let results = study(problem, "ucb", 1000, 100).set("delay", "1000").unwrap().run().unwrap();
        assert!((results.outcomes()[0].summary(Metric::Regret).mean - 400.0).abs() < 1e-9);
    }
}

#[test]
fn indices_are_never_stale() {
    assert_eq!(regret("bernoulli(means=[1,0])", "ucb", 1000, 20).quantiles, [12.0; 5]);
}

#[test]
fn extreme_parameters_give_finite_and_right_answers() {
    assert_near(regret("bernoulli(means=[0.1,0.9])", "thompson(prior=[0.001,0.001])", 1, 10_000), 0.4, 0.0);
    for (means, most) in [("[0,1]", 1.0), ("[0,0]", 0.0), ("[1,1]", 0.0), ("[0.001,0.002]", 10.0)] {
        assert!(regret(&format!("bernoulli(means={means})"), "kl-ucb", 10_000, 20).mean <= most, "{means}");
    }
    assert!(regret(EASY, "exp3", 1_000_000, 2).mean < 5000.0);
    assert_eq!(regret("bernoulli(means=[0,1])", "softmax(temperature=1e-4)", 1000, 20).quantiles, [1.0; 5]);
}

#[test]
fn regret_follows_changing_means_and_never_falls() {
    // Greedy play with hopeless estimates keeps whichever arm it starts on.
    let problem = "bernoulli(means=[[0.9,0.1],[0.1,0.9]], changes=[500])";
    assert!(
        regret(problem, "epsilon-greedy(epsilon=0, initial=-1)", 1000, 20)
            .quantiles
            .iter()
            .all(|q| (q - 400.0).abs() < 1e-9)
    );
    for policy in ["thompson", "ucb", "sw-ucb", "discounted-thompson"] {
        assert!(outcome(problem, policy, 1000, 1).curve(Metric::Regret).is_sorted_by_key(|summary| summary.mean));
    }
}

#[test]
fn noise_is_not_regret_and_one_run_has_no_interval() {
    let found = regret("gaussian(means=[0,0], noise=10)", "thompson", 100, 50);
    assert_eq!((found.mean, found.sd, found.interval), (0.0, Some(0.0), Some([0.0, 0.0])));
    assert_eq!(regret(EASY, "random", 10, 1).interval, None);
}

#[test]
fn rare_disasters_count() {
    assert_near(regret(EASY, "explore-commit(pulls=2)", 1000, 50_000), 23.9104, 0.0);
}

#[test]
fn a_constant_objective_has_no_regret() {
    assert_eq!(regret("function(f=\"5\", points=10)", "gp-ei", 30, 10).quantiles, [0.0; 5]);
}

#[test]
fn minimising_turns_gaps_round_and_keeps_the_rewards_sign() {
    let lab = Lab::new();
    lab.write("t.csv", "x,y\n0.1,3\n0.2,1\n0.3,2\n");
    let trace = rows(&lab.ok("trace --problem 'table(file=t.csv, target=y, minimize=true)' --policy grid -T 3").stdout);
    let found: Vec<_> = trace.iter().map(|row| (number(row, "reward"), number(row, "regret"))).collect();
    assert_eq!(found, [(3.0, 2.0), (1.0, 2.0), (2.0, 3.0)]);
}

#[test]
fn the_lai_robbins_curve_is_a_rate_and_is_labelled_so() {
    let lab = Lab::new();
    lab.ok("run --problem 'bernoulli(means=[0.9,0.8])' --policy thompson -T 1e4 -n 10 --lai-robbins --out o");
    let last = rows(&lab.read("o/lai_robbins.csv")).pop().unwrap();
    assert!((number(&last, "constant") - 2.252_100).abs() < 1e-6 && (number(&last, "regret") - 20.7).abs() < 0.05);
    assert!(text(&lab.read("o/regret.svg")).contains("asymptotic rate"));
}

#[test]
fn formulas_have_the_precedence_of_mathematics() {
    for (formula, value) in [
        ("-x^2", -9.0),
        ("2^x^2", 512.0),
        ("2^-x", 0.125),
        ("1-x-1", -3.0),
        ("12/x/2", 2.0),
        ("1+2*x**2", 19.0),
        ("max(x,1e+1)", 10.0),
    ] {
        let problem = format!("function(f=\"{formula}\", bounds=[3,4], points=1)");
        assert_eq!(outcome(&problem, "grid", 1, 1).replicates[0].reward, value, "{formula}");
    }
    let swept =
        Study::new().problem("function(f=\"{a}^2\", points=1)").policy("grid").horizon(1).set("sweep", "a=-3").unwrap();
    assert_eq!(swept.run().unwrap().outcomes()[0].replicates[0].reward, 9.0);
}
