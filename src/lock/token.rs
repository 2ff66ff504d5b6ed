//! The text that stands for a claim in a store: "OWNER:SERIAL PID HOST". It is a stored format.
//!
//! A request's owner is "UUID:FIBER". A named one is "lease:NAME", with a UUID for a serial.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use uuid::Uuid;

use crate::process;

const NAMED: &str = "lease:";
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

/// The end of each token of this process.
pub fn signature() -> String {
    let host = process::host_name();
    let host = percent_encode(host.as_bytes(), ESCAPED);
    format!("{} {host}", std::process::id())
}

pub fn of_named_owner(owner: &[u8], signature: &str) -> String {
    let (owner, serial) = (percent_encode(owner, ESCAPED), Uuid::new_v4().simple());
    format!("{NAMED}{owner}:{serial} {signature}")
}

/// Who made a claim.
pub struct Claimant {
    pub owner: Vec<u8>,
    pub is_named: bool,
    pub pid: Option<u32>,
    pub host: Option<Vec<u8>>,
}

impl Claimant {
    pub fn of(token: &str) -> Self {
        let mut words = token.splitn(3, ' ');
        let id = words.next().unwrap_or_default();
        let owner = id.rsplit_once(':').map_or(id, |(owner, _serial)| owner);
        let name = owner.strip_prefix(NAMED);
        Self {
            owner: percent_decode_str(name.unwrap_or(owner)).collect(),
            is_named: name.is_some(),
            pid: words.next().and_then(|pid| pid.parse().ok()),
            host: words.next().map(|host| percent_decode_str(host).collect()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_comes_back_from_its_token() {
        for name in [&b"job:7"[..], b"a b%20\n\xff", b"lease:", b":"] {
            let token = of_named_owner(name, "12 web-1");
            assert!(token.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
            let claimant = Claimant::of(&token);
            assert_eq!((&*claimant.owner, claimant.is_named), (name, true));
            assert_eq!(
                (claimant.pid, claimant.host),
                (Some(12), Some(b"web-1".into()))
            );
        }
    }

    #[test]
    fn a_requests_owner_is_its_uuid_and_fiber() {
        let claimant = Claimant::of("0af3:2:17 12 web-1");
        assert_eq!(
            (&*claimant.owner, claimant.is_named),
            (&b"0af3:2"[..], false)
        );
    }
}
