//! Chooses the proxy for an address from the usual variables, as curl does.

use std::net::IpAddr;

use ipnet::IpNet;
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

/// Whether an address is this machine's own.
pub fn is_loopback(address: &Uri) -> bool {
    address.host() == Some("localhost") || ip_address(address).is_some_and(|ip| ip.is_loopback())
}

/// The proxy of the address's own scheme. Left to itself, ureq takes the first that is set for any.
pub fn for_address(address: &Uri) -> Option<Proxy> {
    if is_loopback(address) || is_exempt(address, &variable("no_proxy").unwrap_or_default()) {
        return None;
    }
    let url =
        variable(&format!("{}_proxy", address.scheme_str()?)).or_else(|| variable("all_proxy"))?;
    // This build cannot speak SOCKS.
    let is_usable =
        |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    Proxy::new(&url).ok().filter(is_usable)
}

fn variable(name: &str) -> Option<String> {
    let spellings = [name.to_owned(), name.to_uppercase()];
    spellings.into_iter().filter_map(|name| std::env::var(name).ok()).find(|text| !text.is_empty())
}

/// Whether a list of hosts, domains and networks has the address.
fn is_exempt(address: &Uri, no_proxy: &str) -> bool {
    let has = |entry: &str| match entry.parse::<IpNet>() {
        Ok(network) => ip_address(address).is_some_and(|ip| network.contains(&ip)),
        Err(_) => {
            let only_this_entry = Proxy::builder(ProxyProtocol::Http).no_proxy(entry).build();
            only_this_entry.is_ok_and(|proxy| proxy.is_no_proxy(address))
        }
    };
    no_proxy.split(',').map(str::trim).filter(|entry| !entry.is_empty()).any(has)
}

fn ip_address(address: &Uri) -> Option<IpAddr> {
    address.host()?.trim_matches(['[', ']']).parse().ok()
}
