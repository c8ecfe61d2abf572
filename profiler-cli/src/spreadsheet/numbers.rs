//! Numbers with either decimal mark, and with or without marks between thousands.

use anyhow::{Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    /// The value of `text` if this is its decimal mark.
    fn read(self, text: &str) -> Option<f64> {
        let (decimal, grouping) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
        let groups: Vec<&str> =
            whole.split([grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        let well_grouped = match groups[..] {
            [first, .., last] => {
                (1..=3).contains(&first.len())
                    && !first.starts_with('0')
                    && last.len() == 3
                    && groups[1..].iter().all(|group| (2..=3).contains(&group.len()))
            }
            _ => true,
        };
        let plain = if text.contains(decimal) {
            format!("{}.{fraction}", groups.concat())
        } else {
            groups.concat()
        };
        plain.parse().ok().filter(|_| well_grouped)
    }

    /// The mark that the cells show, if those that show one agree.
    pub(crate) fn shown_by<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut shown = cells.filter_map(|cell| match Self::BOTH.map(|mark| mark.read(cell)) {
            [Some(_), None] => Some(Self::Point),
            [None, Some(_)] => Some(Self::Comma),
            _ => None,
        });
        shown.next().filter(|first| shown.all(|mark| mark == *first))
    }
}

/// Parses a number. `mark` decides only what the text leaves open.
pub(crate) fn parse(text: &str, mark: Option<DecimalMark>) -> Result<f64> {
    // Most files have only plain numbers, and trying both marks on each would be slow.
    if let (Some(DecimalMark::Point), Ok(value)) = (mark, text.parse()) {
        return Ok(value);
    }
    match (DecimalMark::BOTH.map(|mark| mark.read(text)), mark) {
        ([None, None], _) => bail!("{text:?} is not a number"),
        ([Some(value), None] | [None, Some(value)], _) => Ok(value),
        ([Some(value), _], Some(DecimalMark::Point))
        | ([_, Some(value)], Some(DecimalMark::Comma)) => Ok(value),
        ([Some(point), Some(comma)], None) if point.total_cmp(&comma).is_eq() => Ok(point),
        ([Some(point), Some(comma)], None) => {
            bail!("{text:?} could be {point} or {comma}: say --decimal point or --decimal comma")
        }
    }
}
