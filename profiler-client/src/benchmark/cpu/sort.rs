//! Sorting: quicksort of 512 integers, whose branches cannot be predicted.

use std::hint::black_box;

use super::{Operation, Random};

pub(super) fn prepare(random: &mut Random) -> Operation {
    let input: Vec<u32> = (0..512).map(|_| random.next() as u32).collect();
    let (mut expected, mut work) = (input.clone(), input.clone());
    expected.sort_unstable();
    Box::new(move || {
        work.copy_from_slice(black_box(&input));
        quicksort(&mut work);
        work == expected
    })
}

fn quicksort(values: &mut [u32]) {
    if values.len() < 2 {
        return;
    }
    let pivot = values[(values.len() - 1) / 2];
    let (mut low, mut high) = (0, values.len() - 1);
    loop {
        while values[low] < pivot {
            low += 1;
        }
        while values[high] > pivot {
            high -= 1;
        }
        if low >= high {
            break;
        }
        values.swap(low, high);
        (low, high) = (low + 1, high - 1);
    }
    let (left, right) = values.split_at_mut(high + 1);
    quicksort(left);
    quicksort(right);
}
