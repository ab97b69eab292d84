//! A linear support vector machine on sparse rows, fitted by coordinate descent on its dual.

/// A text this far on its own side is not visited again.
const SETTLED: f32 = 0.2;

/// A text of unit length that should score at least its goal (side 1) or at most (side -1).
pub(super) struct Pull<'a> {
    row: &'a [(u32, f32)],
    side: f32,
    goal: f32,
    softness: f32,
    strength: f32,
}

impl<'a> Pull<'a> {
    pub(super) fn new(row: &'a [(u32, f32)], side: f32, goal: f32, softness: f32) -> Self {
        Self { row, side, goal, softness, strength: 0.0 }
    }
}

/// Fits one machine. Only the first pass takes the texts in the order given.
pub(super) fn descend(mut pulls: Vec<Pull<'_>>, passes: usize, weights: &mut [f32]) {
    let mut order = fastrand::Rng::with_seed(0);
    for _ in 0..passes {
        pulls.retain_mut(|Pull { row, side, goal, softness, strength }| {
            let shortfall = *side * (*goal - score(weights, row));
            let step = ((shortfall - *softness * *strength) / (1.0 + *softness)).max(-*strength);
            if step != 0.0 {
                *strength += step;
                add(weights, row, step * *side);
            }
            *strength > 0.0 || shortfall > -SETTLED
        });
        order.shuffle(&mut pulls);
    }
}

pub(super) fn score(weights: &[f32], row: &[(u32, f32)]) -> f32 {
    row.iter().map(|(column, value)| weights[*column as usize] * value).sum()
}

pub(super) fn add(sums: &mut [f32], row: &[(u32, f32)], times: f32) {
    row.iter().for_each(|(column, value)| sums[*column as usize] += times * value);
}
