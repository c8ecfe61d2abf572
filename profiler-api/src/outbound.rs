//! The HTTP client for other people's services.

use std::time::Duration;

use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

/// An HTTP client that trusts the system's certificates, and does not turn an HTTP status into an error.
pub(crate) fn agent(address: &Uri, timeout: Duration) -> ureq::Agent {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let config =
        ureq::Agent::config_builder().http_status_as_error(false).timeout_global(Some(timeout));
    config.tls_config(tls).proxy(profiler_remote::proxy::for_address(address)).build().into()
}
