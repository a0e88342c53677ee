//! Which arm is due next.

/// A step for each arm, in a tournament tree whose root is the earliest.
pub struct Calendar {
    /// Step and arm in one word, so that a match is a single `min`. Leaves are the second half.
    tree: Vec<u64>,
}

const ARM_BITS: u32 = 20;
const _: () = assert!(crate::limits::ACTIONS <= 1 << ARM_BITS);

impl Calendar {
    pub const NEVER: u64 = u64::MAX >> ARM_BITS;

    pub fn new(arms: usize) -> Self {
        Self { tree: vec![u64::MAX; 2 * arms] }
    }

    /// The earliest step, and its arm.
    #[inline]
    pub fn first(&self) -> (u64, usize) {
        (self.tree[1] >> ARM_BITS, (self.tree[1] % (1 << ARM_BITS)) as usize)
    }

    #[inline]
    pub fn set(&mut self, arm: usize, step: u64) {
        let (mut node, mut earliest) = (self.tree.len() / 2 + arm, step << ARM_BITS | arm as u64);
        while node > 1 {
            self.tree[node] = earliest;
            earliest = earliest.min(self.tree[node ^ 1]);
            node /= 2;
        }
        self.tree[1] = earliest;
    }
}
