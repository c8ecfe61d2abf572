//! An image transform, as in JPEG: the cosine transform of 8 x 8 blocks, quantised, with its runs of zeros counted.

use std::array::from_fn;
use std::f64::consts::PI;
use std::hint::black_box;

use super::{Operation, Random};

const BLOCKS: usize = 24;

/// The cosines are whole numbers at this scale, so that the result is exact and the same everywhere.
const SCALE_BITS: u32 = 7;

type Block = [[i32; 8]; 8];

/// How many zeros came before a value, and the value.
type Code = (u8, i16);

pub(super) fn prepare(random: &mut Random) -> Operation {
    let cosines: Block = from_fn(|wave| {
        let size = f64::from(1 << SCALE_BITS) * if wave == 0 { 0.125f64.sqrt() } else { 0.5 };
        from_fn(|at| (size * ((2 * at + 1) as f64 * wave as f64 * PI / 16.0).cos()).round() as i32)
    });
    // A slope with grain, as in a photograph.
    let block = |_| {
        let [across, down] = [(); 2].map(|()| random.below(13) as i32 - 6);
        from_fn(|y| from_fn(|x| across * x as i32 + down * y as i32 + random.below(64) as i32 - 32))
    };
    let image: Vec<Block> = (0..BLOCKS).map(block).collect();
    let (mut expected, mut codes) = (Vec::new(), Vec::new());
    image.iter().for_each(|block| encode(&by_definition(block, &cosines), &mut expected));
    Box::new(move || {
        codes.clear();
        let cosines = black_box(&cosines);
        for block in black_box(&image) {
            encode(&columns_into_rows(&columns_into_rows(block, cosines), cosines), &mut codes);
        }
        codes == expected
    })
}

/// Transforms each column, and writes it as a row. Doing that twice transforms the block.
fn columns_into_rows(block: &Block, cosines: &Block) -> Block {
    let mut result = [[0; 8]; 8];
    for (wave, weights) in cosines.iter().enumerate() {
        let mut sums = [0; 8];
        for (row, weight) in block.iter().zip(weights) {
            sums = from_fn(|x| sums[x] + weight * row[x]);
        }
        result.iter_mut().zip(sums).for_each(|(row, sum)| row[wave] = sum);
    }
    result
}

fn by_definition(block: &Block, cosines: &Block) -> Block {
    let term = |v: usize, u: usize, at: usize| {
        cosines[v][at / 8] * cosines[u][at % 8] * block[at / 8][at % 8]
    };
    from_fn(|v| from_fn(|u| (0..64).map(|at| term(v, u, at)).sum()))
}

/// Quantises a block, finer detail more coarsely, and encodes its runs of zeros.
fn encode(waves: &Block, codes: &mut Vec<Code>) {
    let mut zeros = 0;
    for (at, wave) in waves.as_flattened().iter().enumerate() {
        let step = 8 + 4 * (at / 8 + at % 8) as i32;
        match (wave >> (2 * SCALE_BITS)) / step {
            0 => zeros += 1,
            value => codes.push((std::mem::take(&mut zeros), value as i16)),
        }
    }
    codes.push((zeros, 0));
}
