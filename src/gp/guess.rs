//! Guesses which points' columns will be wanted next. A wrong guess costs only time.

use super::Prior;
use super::linalg::BATCH;
use crate::simd::*;

/// Playing a point lowers the scores of those this alike, so they are poor guesses for what follows.
const TOO_ALIKE: f64 = 0.9;
/// After this many misses in a row, only one guess in as many is made.
const PATIENCE: u32 = 16;

/// Whether there are so many points that the best few are neighbours, and guesses must be spread out.
pub fn spreads(prior: &Prior) -> bool {
    prior.points() >= 8192
}

#[derive(Default)]
pub struct Guesser {
    promise: Vec<f64>,
    likeness: Vec<f64>,
    misses: u32,
}

impl Guesser {
    pub fn hit(&mut self) {
        self.misses = 0;
    }

    pub fn miss(&mut self) {
        self.misses += 1;
    }

    pub fn is_worth_asking(&self) -> bool {
        self.misses < PATIENCE || self.misses.is_multiple_of(PATIENCE)
    }

    /// Where to write each point's score before a [guess](Self::guess), or −∞ to rule it out.
    pub fn promise(&mut self, prior: &Prior) -> &mut [f64] {
        self.promise.resize(prior.stride(), 0.0);
        &mut self.promise
    }

    /// `point` and the likeliest others, unless there are too few.
    #[inline(always)]
    pub fn guess<S: Simd>(&mut self, simd: S, point: usize, prior: &Prior) -> Option<[usize; BATCH]> {
        if !spreads(prior) {
            self.promise[point] = f64::INFINITY;
            let (points, found) = top_eight(simd, &self.promise);
            return (found == BATCH).then_some(points);
        }
        self.likeness.resize(prior.stride(), 0.0);
        let mut points = [point; BATCH];
        for next in 1..BATCH {
            prior.column(points[next - 1], &mut self.likeness);
            for (promise, &likeness) in self.promise.iter_mut().zip(&self.likeness) {
                *promise = if likeness > TOO_ALIKE { f64::NEG_INFINITY } else { *promise };
            }
            points[next] = top_two(simd, &self.promise).0;
            if self.promise[points[next]] == f64::NEG_INFINITY {
                return None;
            }
        }
        Some(points)
    }
}
