//! Host ranges as Slurm writes them, such as `node[0-2,5-7],gpu[01-04]`.

use std::collections::HashMap;

use crate::text::join;

/// More hosts than any one range should name.
pub const MOST_HOSTS: usize = 100_000;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum InvalidHosts {
    #[error("{0:?} is not a host range such as node[0-2,5-7]")]
    Syntax(String),
    #[error("{0:?} names more than {MOST_HOSTS} hosts")]
    TooMany(String),
}

/// The list with no white space. As in Slurm, a space between two names separates them like a comma.
pub fn without_spaces(list: &str) -> String {
    let mut tidy = String::new();
    for word in list.split_whitespace() {
        let is_joined = tidy.ends_with([',', '[', '-']) || word.starts_with([',', '[', '-', ']']);
        tidy.extend((!tidy.is_empty() && !is_joined).then_some(','));
        tidy += word;
    }
    tidy
}

/// Every host of the range, in its order.
pub fn expand(range: &str) -> Result<Vec<String>, InvalidHosts> {
    let (syntax, too_many) =
        (|| InvalidHosts::Syntax(range.into()), || InvalidHosts::TooMany(range.into()));
    let (mut hosts, mut partial) = (Vec::new(), vec![String::new()]);
    let mut rest = &*without_spaces(range);
    loop {
        let (text, after) = rest.split_at(rest.find(['[', ',']).unwrap_or(rest.len()));
        if text.contains(']') || partial[0].len() + text.len() > 253 {
            return Err(syntax());
        }
        partial.iter_mut().for_each(|host| host.push_str(text));
        let Some(inside) = after.strip_prefix('[') else {
            hosts.extend(
                std::mem::replace(&mut partial, vec![String::new()])
                    .into_iter()
                    .filter(|host| !host.is_empty()),
            );
            match after.strip_prefix(',') {
                Some(next) => rest = next,
                None => return Ok(hosts),
            }
            continue;
        };
        let (numbers, next) = inside.split_once(']').ok_or_else(syntax)?;
        let mut suffixes = Vec::new();
        for span in numbers.split(',') {
            let (first, last) = span.split_once('-').unwrap_or((span, span));
            let bounds = first.parse::<u32>().ok().zip(last.parse::<u32>().ok());
            let (low, high) =
                bounds.filter(|(low, high)| low <= high && first.len() <= 10).ok_or_else(syntax)?;
            if hosts.len() + partial.len() * (suffixes.len() + (high - low) as usize + 1)
                > MOST_HOSTS
            {
                return Err(too_many());
            }
            suffixes.extend(
                (low..=high).map(|number| format!("{number:0width$}", width = first.len())),
            );
        }
        partial = partial
            .iter()
            .flat_map(|host| suffixes.iter().map(move |suffix| format!("{host}{suffix}")))
            .collect();
        rest = next;
    }
}

/// A range that names these hosts. Neighbours that differ in their last number are joined.
pub fn abbreviate<'a>(hosts: impl IntoIterator<Item = &'a str>) -> String {
    let split = |host: &'a str| {
        let (stem, number) =
            host.split_at(host.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        if number.parse::<u32>().is_ok() && number.len() < 10 { (stem, number) } else { (host, "") }
    };
    let follows = |a: &(&str, &str), b: &(&str, &str)| {
        a.1.parse().is_ok_and(|n: u32| format!("{:01$}", n + 1, a.1.len()) == b.1)
    };
    let span = |run: &[(&str, &str)]| match run {
        [(_, first), .., (_, last)] => format!("{first}-{last}"),
        _ => run[0].1.into(),
    };
    let hosts: Vec<(&str, &str)> = hosts.into_iter().map(split).collect();
    let families = hosts.chunk_by(|a, b| a.0 == b.0 && !a.1.is_empty() && !b.1.is_empty());
    let range = |family: &[(&str, &str)]| match family {
        [(stem, number)] => format!("{stem}{number}"),
        _ => format!("{}[{}]", family[0].0, join(family.chunk_by(follows).map(span), ",")),
    };
    join(families.map(range), ",")
}

pub fn contains(range: &str, host: &str) -> Result<bool, InvalidHosts> {
    Ok(expand(range)?.iter().any(|member| same_host(member, host)))
}

/// Finds things by host name, short or qualified.
pub struct HostIndex<'a, T>(HashMap<String, Vec<(&'a str, T)>>);

impl<'a, T: Copy> HostIndex<'a, T> {
    pub fn new(hosts: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        let mut by_short_name = HashMap::<String, Vec<_>>::new();
        hosts
            .into_iter()
            .for_each(|host| by_short_name.entry(Self::key(host.0)).or_default().push(host));
        Self(by_short_name)
    }

    /// The host of exactly this name, or else the only one that it could be.
    pub fn find(&self, name: &str) -> Option<T> {
        let alike = self.0.get(&Self::key(name))?;
        let mut possible = alike.iter().filter(|(host, _)| same_host(host, name));
        let only = possible.next().filter(|_| possible.next().is_none());
        alike
            .iter()
            .find(|(host, _)| host.eq_ignore_ascii_case(name))
            .or(only)
            .map(|(_, found)| *found)
    }

    fn key(name: &str) -> String {
        name.split('.').next().unwrap_or(name).to_ascii_lowercase()
    }
}

/// Whether someone has typed the word for every node.
pub fn means_all(text: &str) -> bool {
    ["", "all"].contains(&text.trim().to_lowercase().as_str())
}

/// The name in lower case, with no zeros before its numbers, so that `Node7` is like `node07`.
pub fn unpadded(name: &str) -> String {
    let bytes = name.as_bytes();
    let mut is_in_number = false;
    let is_kept = |&(index, c): &(usize, char)| {
        let is_padding =
            c == '0' && !is_in_number && bytes.get(index + 1).is_some_and(u8::is_ascii_digit);
        is_in_number = c.is_ascii_digit() && !is_padding;
        !is_padding
    };
    name.char_indices().filter(is_kept).map(|(_, c)| c.to_ascii_lowercase()).collect()
}

/// Tests names against a host list as people type one: with any case or padding, and with or without the domain.
pub fn loosely_in(list: &str) -> Result<impl Fn(&str) -> bool + use<>, InvalidHosts> {
    let wanted = std::collections::HashSet::<String>::from_iter(
        expand(list)?.iter().map(|name| unpadded(name)),
    );
    Ok(move |name: &str| {
        let name = unpadded(name);
        wanted.contains(&name)
            || name.split_once('.').is_some_and(|(short, _)| wanted.contains(short))
    })
}

/// Whether two host names are the same, or one is the other's short form.
pub fn same_host(a: &str, b: &str) -> bool {
    let is_short_for = |short: &str, long: &str| {
        long.split('.').next().is_some_and(|first| first.eq_ignore_ascii_case(short))
    };
    a.eq_ignore_ascii_case(b) || is_short_for(a, b) || is_short_for(b, a)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn an_abbreviation_names_the_same_hosts() {
        let range = "gpu[08-11,13],login,n[9-10],n1.lab,r2n7";
        assert_eq!(abbreviate(expand(range).unwrap().iter().map(String::as_str)), range);
    }

    #[test]
    fn ranges_keep_their_zeros_and_multiply() {
        assert_eq!(expand("n[08-10,3], head").unwrap(), ["n08", "n09", "n10", "n3", "head"]);
        assert_eq!(
            expand("r[1-2]n[1-2].lab").unwrap(),
            ["r1n1.lab", "r1n2.lab", "r2n1.lab", "r2n2.lab"]
        );
    }

    #[test]
    fn spaces_separate_names_and_numbers_as_commas_do() {
        for typed in ["n1 n2\tm3", "n[1-2] m[3]", " n[1 2], m3 ", "n [ 1 - 2 ] ,m3"] {
            assert_eq!(expand(typed).unwrap(), ["n1", "n2", "m3"], "{typed}");
        }
    }

    #[test]
    fn a_bad_or_huge_range_is_refused() {
        for bad in ["n[1", "n]", "n[3-1]", "n[a]", "n[]"] {
            assert_eq!(expand(bad), Err(InvalidHosts::Syntax(bad.into())));
        }
        assert!(matches!(expand("n[0-999][0-999]"), Err(InvalidHosts::TooMany(_))));
    }

    #[test]
    fn two_qualified_names_must_agree() {
        assert!(same_host("N1", "n1.lab") && !same_host("n1.a", "n1.b") && !same_host("n1", "n12"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn any_text_gives_plain_hosts_or_an_error(text in r"[né0-9\[\], -]{0,14}") {
            prop_assert!(expand(&text).unwrap_or_default().iter().all(|host| !host.is_empty() && !host.contains(['[', ']', ','])));
        }
    }

    #[test]
    fn padding_case_and_the_domain_do_not_hide_a_name() {
        let is_listed = loosely_in("Node[7,100],r0n01").unwrap();
        assert!(["node07", "node007.lab.org", "node100", "r00n1"].into_iter().all(&is_listed));
        assert!(!["node70", "node10", "node1", "rn1"].into_iter().any(is_listed));
    }
}
