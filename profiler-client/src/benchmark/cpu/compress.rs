//! Compression: LZ77 of 4 KiB of words and back, with table look-ups and short copies.

use std::hint::black_box;

use super::{Operation, Random};

const SHORTEST_MATCH: usize = 4;
const TABLE_BITS: u32 = 10;

enum Token {
    Literal(u8),
    Copy { back: u16, length: u16 },
}

pub(super) fn prepare(random: &mut Random) -> Operation {
    let mut word =
        || (0..3 + random.below(7)).map(|_| b'a' + random.below(26) as u8).chain([b' ']).collect();
    let words: Vec<Vec<u8>> = (0..100).map(|_| word()).collect();
    let text: Vec<u8> = std::iter::repeat_with(|| &words[random.below(words.len())])
        .flatten()
        .copied()
        .take(4096)
        .collect();
    let (mut tokens, mut restored) = (Vec::new(), Vec::new());
    Box::new(move || {
        compress(black_box(&text), &mut tokens);
        expand(&tokens, &mut restored);
        tokens.len() < text.len() && restored == text
    })
}

fn compress(text: &[u8], tokens: &mut Vec<Token>) {
    tokens.clear();
    let mut last_seen = [0u16; 1 << TABLE_BITS];
    let mut at = 0;
    while at < text.len() {
        let key = text[at..].first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes));
        let slot = &mut last_seen[(key.wrapping_mul(0x9e37_79b1) >> (32 - TABLE_BITS)) as usize];
        let earlier = usize::from(std::mem::replace(slot, at as u16));
        let length = text[at..].iter().zip(&text[earlier..at]).take_while(|(a, b)| a == b).count();
        if length >= SHORTEST_MATCH {
            tokens.push(Token::Copy { back: (at - earlier) as u16, length: length as u16 });
            at += length;
        } else {
            tokens.push(Token::Literal(text[at]));
            at += 1;
        }
    }
}

fn expand(tokens: &[Token], text: &mut Vec<u8>) {
    text.clear();
    for token in tokens {
        match *token {
            Token::Literal(byte) => text.push(byte),
            // Byte by byte, so that the score does not depend on the C library's memcpy.
            Token::Copy { back, length } => {
                (0..length).for_each(|_| text.push(text[text.len() - usize::from(back)]))
            }
        }
    }
}
