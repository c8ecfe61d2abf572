//! The network interface that a test uses.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs, UdpSocket};

use anyhow::{Context, Result};

use crate::root::Dir;

pub(super) struct Interface {
    pub(super) address: IpAddr,
    pub(super) mtu: Option<u32>,
    pub(super) link_mbps: Option<u32>,
}

impl Interface {
    /// The interface of this name, or else the one that leads to the server at this URL.
    pub(super) fn find(name: Option<&str>, server: &str) -> Result<Self> {
        let mut all: Vec<(String, IpAddr)> = nix::ifaddrs::getifaddrs()?
            .filter_map(|entry| {
                let address = entry.address?;
                let v4 = address.as_sockaddr_in().map(|address| IpAddr::from(address.ip()));
                let v6 = address.as_sockaddr_in6().map(|address| address.ip());
                let v6 = v6.filter(|address| !address.is_unicast_link_local()).map(IpAddr::from);
                Some((entry.interface_name, v4.or(v6)?))
            })
            .collect();
        all.sort_by_key(|(_, address)| address.is_ipv6());
        let (name, address) = if let Some(name) = name {
            let found = all.into_iter().find(|(own, _)| own == name);
            found.with_context(|| {
                format!("network.interface is {name:?}, which has no address here")
            })?
        } else {
            let address = source_address(server)
                .context("it has no route to the server: set network.interface")?;
            let found = all.into_iter().find(|(_, own)| *own == address);
            found.unwrap_or((String::new(), address))
        };
        let link = Dir::live().at("sys/class/net").at(&name);
        let link_mbps = link.number("speed").filter(|speed| ![0, u32::MAX].contains(speed));
        Ok(Self { address, mtu: link.number("mtu"), link_mbps })
    }
}

/// Connecting a UDP socket sends nothing, and makes the kernel choose the route.
fn source_address(server: &str) -> Option<IpAddr> {
    let authority = server.split_once("://")?.1.split('/').next()?;
    let mut addresses = authority
        .to_socket_addrs()
        .or_else(|_| format!("{authority}:443").to_socket_addrs())
        .ok()?;
    addresses.find_map(|server: SocketAddr| {
        let socket = UdpSocket::bind(if server.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).ok()?;
        socket.connect(server).ok()?;
        Some(socket.local_addr().ok()?.ip())
    })
}
