//! The layout of a vocabulary's hash table, shared with the build script that writes it.
//!
//! A slot holds a token's rank in its low bits and part of its hash above them. Probing is linear.

pub(crate) const RANK_MASK: u32 = (1 << 18) - 1;
pub(crate) const EMPTY: u32 = u32::MAX;

/// The first slot to try among `slots`, a power of two, and the high bits that its entry has.
pub(crate) fn locate(token: &[u8], slots: usize) -> (usize, u32) {
    let fnv = token.iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3)
    });
    let mixed = (fnv ^ (fnv >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed >> 40) as usize & (slots - 1), (mixed >> 8) as u32 & !RANK_MASK)
}
