//! Hashing: SipHash-2-4 of 16 KiB, a chain of adds, rotations and exclusive ors.

use std::hash::Hasher;
use std::hint::black_box;

use super::{Operation, Random};

pub(super) fn prepare(random: &mut Random) -> Operation {
    let words: Vec<u64> = (0..2048).map(|_| random.next()).collect();
    #[expect(deprecated, reason = "the only independent SipHash-2-4 at hand")]
    let mut reference = std::hash::SipHasher::new();
    words.iter().for_each(|word| reference.write(&word.to_le_bytes()));
    let expected = reference.finish();
    Box::new(move || hash(black_box(&words)) == expected)
}

fn hash(words: &[u64]) -> u64 {
    let mut state =
        [*b"somepseu", *b"dorandom", *b"lygenera", *b"tedbytes"].map(u64::from_be_bytes);
    let length = (words.len() as u64 * 8) << 56;
    for &word in words.iter().chain([&length]) {
        state[3] ^= word;
        state = round(round(state));
        state[0] ^= word;
    }
    state[2] ^= 0xff;
    round(round(round(round(state)))).iter().fold(0, |digest, word| digest ^ word)
}

#[inline(always)]
fn round([a, b, c, d]: [u64; 4]) -> [u64; 4] {
    let (a, c) = (a.wrapping_add(b), c.wrapping_add(d));
    let (b, d) = (b.rotate_left(13) ^ a, d.rotate_left(16) ^ c);
    let (a, c) = (a.rotate_left(32).wrapping_add(d), c.wrapping_add(b));
    [a, b.rotate_left(17) ^ c, c.rotate_left(32), d.rotate_left(21) ^ a]
}
