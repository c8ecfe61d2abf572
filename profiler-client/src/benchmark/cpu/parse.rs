//! Parsing: recursive descent through nested arithmetic, with a branch on nearly every byte.

use std::hint::black_box;

use super::{Operation, Random};

pub(super) fn prepare(random: &mut Random) -> Operation {
    let mut text = String::new();
    let mut expected = 0u64;
    while text.len() < 4096 {
        expected = expected.wrapping_add(write_expression(random, 5, &mut text));
        text.push('+');
    }
    text.push('0');
    Box::new(move || Parser(black_box(text.as_bytes())).sum() == expected)
}

/// Appends a random expression, and returns its value.
fn write_expression(random: &mut Random, depth: usize, text: &mut String) -> u64 {
    if depth == 0 || random.below(4) == 0 {
        let number = random.next() >> (40 + random.below(24));
        text.push_str(&number.to_string());
        return number;
    }
    let operator = ['+', '-', '*'][random.below(3)];
    text.push('(');
    let left = write_expression(random, depth - 1, text);
    text.push(operator);
    let right = write_expression(random, depth - 1, text);
    text.push(')');
    match operator {
        '+' => left.wrapping_add(right),
        '-' => left.wrapping_sub(right),
        _ => left.wrapping_mul(right),
    }
}

struct Parser<'a>(&'a [u8]);

impl Parser<'_> {
    fn take(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let (&byte, rest) = self.0.split_first().filter(|(byte, _)| wanted(**byte))?;
        self.0 = rest;
        Some(byte)
    }

    fn sum(&mut self) -> u64 {
        let mut value = self.product();
        while let Some(sign) = self.take(|byte| byte == b'+' || byte == b'-') {
            let term = self.product();
            value = if sign == b'+' { value.wrapping_add(term) } else { value.wrapping_sub(term) };
        }
        value
    }

    fn product(&mut self) -> u64 {
        let mut value = self.factor();
        while self.take(|byte| byte == b'*').is_some() {
            value = value.wrapping_mul(self.factor());
        }
        value
    }

    fn factor(&mut self) -> u64 {
        if self.take(|byte| byte == b'(').is_some() {
            let value = self.sum();
            self.take(|byte| byte == b')');
            return value;
        }
        let digits = std::iter::from_fn(|| self.take(|byte| byte.is_ascii_digit()));
        digits.fold(0, |value, digit| value * 10 + u64::from(digit - b'0'))
    }
}
