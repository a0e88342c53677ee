//! Mean, variance and skewness, from a list or merged from parts.

use serde::{Deserialize, Serialize};

/// A count, a mean, and the sums of squared and cubed deviations from it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    pub count: u64,
    pub mean: f64,
    pub squares: f64,
    pub cubes: f64,
}

impl Moments {
    /// Measured from the first value, so that a large mean costs no precision and equal values
    /// have a spread of exactly zero.
    pub fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        let origin = values.clone().next().unwrap_or(0.0);
        let (count, sum) = values.clone().fold((0, 0.0), |(count, sum), value| (count + 1, sum + (value - origin)));
        let offset = sum / count as f64;
        let deviations = values.map(|value| value - origin - offset);
        let (squares, cubes) = deviations.fold((0.0, 0.0), |(squares, cubes), d| (squares + d * d, cubes + d * d * d));
        Self { count, mean: origin + offset, squares, cubes }
    }

    pub fn sd(self) -> Option<f64> {
        (self.count > 1).then(|| (self.squares / (self.count - 1) as f64).sqrt())
    }

    pub fn std_error(self) -> Option<f64> {
        self.sd().map(|sd| sd / (self.count as f64).sqrt())
    }

    /// From the unbiased third moment; zero where that is undefined.
    pub fn skewness(self) -> f64 {
        let (count, sd) = (self.count as f64, self.sd().unwrap_or(0.0));
        let skewness = self.cubes * count / ((count - 1.0) * (count - 2.0)) / (sd * sd * sd);
        if skewness.is_finite() { skewness } else { 0.0 }
    }

    /// Pébay's (2008) pairwise formulas.
    fn merged(self, other: Self) -> Self {
        let (left, right, shift) = (self.count as f64, other.count as f64, other.mean - self.mean);
        let step = shift / (left + right);
        let between = left * right * shift * step;
        Self {
            count: self.count + other.count,
            mean: self.mean + right * step,
            squares: self.squares + other.squares + between,
            cubes: self.cubes
                + other.cubes
                + between * step * (left - right)
                + 3.0 * step * (left * other.squares - right * self.squares),
        }
    }
}

/// The moments of several columns over any set of replicates.
///
/// Replicates are the leaves of one fixed binary tree, and only siblings are ever merged. The
/// result is therefore the same to the last bit however the replicates were shared out.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct MomentTree {
    /// Complete subtrees, in order.
    nodes: Vec<Node>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Node {
    first: u64,
    count: u64,
    /// Every column's mean; then, except in a leaf, every column's squares, and then cubes.
    values: Vec<f64>,
}

impl MomentTree {
    pub fn add(&mut self, replicate: u64, row: Vec<f64>) {
        self.insert(Node { first: replicate, count: 1, values: row });
    }

    pub fn merge(&mut self, other: Self) {
        other.nodes.into_iter().for_each(|node| self.insert(node));
    }

    pub fn column(&self, column: usize) -> Moments {
        let parts = self.nodes.iter().map(|node| {
            let part =
                |part: usize| if node.count > 1 { node.values[part * node.values.len() / 3 + column] } else { 0.0 };
            Moments { count: node.count, mean: node.values[column], squares: part(1), cubes: part(2) }
        });
        parts.reduce(Moments::merged).unwrap_or_default()
    }

    fn insert(&mut self, mut node: Node) {
        loop {
            let sibling = node.first ^ node.count;
            match self.nodes.binary_search_by_key(&sibling, |other| other.first) {
                Ok(place) if self.nodes[place].count == node.count => {
                    let other = self.nodes.remove(place);
                    node = if sibling < node.first { other.joined(&node) } else { node.joined(&other) };
                }
                _ => return self.nodes.insert(self.nodes.partition_point(|other| other.first < node.first), node),
            }
        }
    }
}

impl Node {
    /// [`Moments::merged`] for equal counts, where it needs no division, over all columns.
    fn joined(mut self, right: &Self) -> Self {
        let columns = if self.count == 1 { self.values.len() } else { self.values.len() / 3 };
        self.values.resize(3 * columns, 0.0);
        let (means, rest) = self.values.split_at_mut(columns);
        let (squares, cubes) = rest.split_at_mut(columns);
        let (right_means, right_rest) = right.values.split_at(columns);
        if self.count > 1 {
            let (right_squares, right_cubes) = right_rest.split_at(columns);
            for column in 0..columns {
                let shift = right_means[column] - means[column];
                cubes[column] += right_cubes[column] + 1.5 * shift * (right_squares[column] - squares[column]);
                squares[column] += right_squares[column];
            }
        }
        let half = self.count as f64 / 2.0;
        for ((mean, squares), right_mean) in means.iter_mut().zip(squares).zip(right_means) {
            let shift = right_mean - *mean;
            *squares += half * shift * shift;
            *mean += 0.5 * shift;
        }
        self.count *= 2;
        self
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand::seq::SliceRandom;

    use super::*;

    #[test]
    fn any_sharing_of_the_replicates_gives_the_same_accurate_moments() {
        let mut rng = crate::random::tests::rng(0);
        let values: Vec<f64> = (0..1234).map(|_| 1e9 + crate::random::exponential(&mut rng)).collect();
        let wanted = Moments::of(values.iter().map(|value| value - 1e9));
        let mut order: Vec<usize> = (0..values.len()).collect();
        let results = [1, 2, 7].map(|parts| {
            let mut trees = vec![MomentTree::default(); parts];
            order.shuffle(&mut rng);
            order
                .iter()
                .for_each(|&index| trees[rng.random_range(0..parts)].add(index as u64, vec![0.0, values[index]]));
            let mut whole = MomentTree::default();
            trees.into_iter().for_each(|tree| whole.merge(tree));
            let moments = whole.column(1);
            [moments.mean, moments.squares, moments.cubes]
        });
        assert!(results[0] == results[1] && results[0] == results[2]);
        let [mean, squares, cubes] = results[0];
        assert!((mean - 1e9 - wanted.mean).abs() < 1e-6);
        assert!((squares / wanted.squares - 1.0).abs() < 1e-7 && (cubes / wanted.cubes - 1.0).abs() < 1e-6);
    }
}
