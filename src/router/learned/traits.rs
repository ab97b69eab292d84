//! What the model knows of a feature apart from any skill, and how that and a weight are stored in bytes.

/// The greatest weight that a byte holds.
const HEAVIEST: f32 = 4.0;

/// A weight in one byte, in steps that are finer near 0, where most weights are.
pub(super) fn to_byte(weight: f32) -> u8 {
    (((weight.abs() / HEAVIEST).sqrt().min(1.0) * 127.0).round().copysign(weight) as i8).cast_unsigned()
}

pub(super) fn from_byte(byte: u8) -> f32 {
    let root = f32::from(byte.cast_signed()) / 127.0;
    root * root.abs() * HEAVIEST
}

/// What a feature says apart from any skill.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Traits {
    /// Among the skills, from 0 to 1.
    pub rarity: f32,
    /// In ordinary talk, from 0 to 1.
    pub commonness: f32,
    /// What it adds to a text's likeness to ordinary talk.
    pub talk: f32,
}

impl Traits {
    /// A word that no text had is as rare as can be. It adds to no skill, so it lowers them all.
    pub(super) const UNSEEN: Self = Self { rarity: 1.0, commonness: 0.0, talk: 0.0 };

    pub(super) fn to_bytes(self) -> [u8; 3] {
        [(self.rarity * 255.0).round() as u8, (self.commonness * 255.0).round() as u8, to_byte(self.talk)]
    }

    pub(super) fn from_bytes([rarity, commonness, talk]: [u8; 3]) -> Self {
        let (rarity, commonness) = (f32::from(rarity) / 255.0, f32::from(commonness) / 255.0);
        Self { rarity, commonness, talk: from_byte(talk) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rounded_weight_is_stored_exactly() {
        assert!((-127..=127_i8).map(i8::cast_unsigned).all(|byte| to_byte(from_byte(byte)) == byte));
        assert_eq!([-9.0, 0.0, 9.0].map(|weight| from_byte(to_byte(weight))), [-HEAVIEST, 0.0, HEAVIEST]);
    }
}
