//! Chooses the proxy for an address from the usual variables, as curl does.

use std::net::IpAddr;

use ureq::Proxy;
use ureq::http::Uri;

/// Whether an address is this machine's own.
pub fn is_loopback(address: &Uri) -> bool {
    let host = address.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// The proxy of the address's own scheme. Left to itself, ureq takes the first that is set for any.
pub fn for_address(address: &Uri) -> Option<Proxy> {
    if is_loopback(address) || Proxy::try_from_env()?.is_no_proxy(address) {
        return None;
    }
    let names = [address.scheme_str()?, "all"].map(|scheme| format!("{scheme}_proxy"));
    let spellings = names.into_iter().flat_map(|name| [name.clone(), name.to_uppercase()]);
    spellings.filter_map(|name| std::env::var(name).ok()).find_map(|url| Proxy::new(&url).ok())
}
