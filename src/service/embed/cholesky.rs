//! Solves linear equations whose matrix is symmetric and positive definite.
//!
//! The crates for this (nalgebra, faer) take minutes to compile, and pick their order of summing by the processor.

use super::dot;

/// The rows of a lower triangle `L`, such that the matrix is `L` times its transpose.
pub(crate) struct Cholesky(Vec<Vec<f32>>);

impl Cholesky {
    /// `cell` is asked only for the diagonal and what is below it.
    pub(crate) fn new(size: usize, cell: impl Fn(usize, usize) -> f32) -> Self {
        let mut triangle = Self(Vec::with_capacity(size));
        for number in 0..size {
            let mut row: Vec<_> = (0..=number).map(|column| cell(number, column)).collect();
            triangle.divide(&mut row);
            row[number] = (row[number] - dot(&row[..number], &row[..number])).max(f32::EPSILON).sqrt();
            triangle.0.push(row);
        }
        triangle
    }

    /// Multiplies `vector` by the inverse of `L`.
    pub(crate) fn divide(&self, vector: &mut [f32]) {
        for (place, row) in self.0.iter().enumerate().take(vector.len()) {
            vector[place] = (vector[place] - dot(&row[..place], &vector[..place])) / row[place];
        }
    }

    /// Multiplies `vector` by the inverse of the matrix.
    pub(crate) fn solve(&self, vector: &mut [f32]) {
        self.divide(vector);
        for (place, row) in self.0.iter().enumerate().rev() {
            let solved = vector[place] / row[place];
            vector[place] = solved;
            vector[..place].iter_mut().zip(row).for_each(|(value, cell)| *value -= solved * cell);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn solves_equations() {
        let matrix = [[4.0, 2.0, -2.0], [2.0, 10.0, 2.0], [-2.0, 2.0, 6.0]];
        let mut vector = matrix.map(|row| dot(&row, &[1.0, -2.0, 3.0]));
        Cholesky::new(3, |row, column| matrix[row][column]).solve(&mut vector);
        assert_eq!(vector, [1.0, -2.0, 3.0]);
    }
}
