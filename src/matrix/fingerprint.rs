//! Hashes that name a matrix by its content, whatever file it came from.

use rayon::prelude::*;

use super::{Matrix, Pattern, Scalar};

/// Arrays are hashed in pieces of this many bytes, in parallel. Stored fingerprints depend on it.
const PIECE: usize = 1 << 20;

impl Pattern<'_> {
    /// Equal for matrices of one shape whose entries lie in the same places.
    pub fn fingerprint(&self) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        for size in [self.rows(), self.cols, self.nnz()] {
            hasher.update(&(size as u64).to_le_bytes());
        }
        absorb(&mut hasher, bytemuck::cast_slice(self.offsets));
        absorb(&mut hasher, bytemuck::cast_slice(self.columns));
        hasher.finalize()
    }
}

impl<T: Scalar> Matrix<T> {
    /// Equal for matrices of one pattern and number type whose values have the same bits.
    pub fn fingerprint(&self) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.pattern().fingerprint().as_bytes());
        hasher.update(&[T::KIND.bytes() as u8, T::KIND.is_complex().into()]);
        absorb(&mut hasher, bytemuck::cast_slice(self.values()));
        hasher.finalize()
    }
}

fn absorb(hasher: &mut blake3::Hasher, bytes: &[u8]) {
    for piece in bytes.par_chunks(PIECE).map(blake3::hash).collect::<Vec<_>>() {
        hasher.update(piece.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_changes_the_fingerprint_but_not_the_patterns() {
        let [a, b] = [1.0, 2.0].map(|value| Matrix::from_triplets((2, 2), [(1, 0, value)]));
        assert_ne!(a.fingerprint(), b.fingerprint());
        assert_eq!(a.pattern().fingerprint(), b.pattern().fingerprint());
    }

    #[test]
    fn an_empty_column_changes_the_patterns_fingerprint() {
        let [a, b] = [2, 3].map(|cols| Matrix::from_triplets((2, cols), [(1, 0, 1.0)]));
        assert_ne!(a.pattern().fingerprint(), b.pattern().fingerprint());
    }
}
