//! Which addresses pass. Nothing here opens a socket.

use noodle_shared_address::{Reach, Unreachable};
use serde_json::json;

#[cfg(test)]
fn passes(allow: &[&str], host: &str, address: &str, port: u16) -> bool {
    let reach: Reach = serde_json::from_value(json!({"allow": allow})).unwrap();
    reach.vet(host, port, vec![address.parse().unwrap()]).is_ok()
}

#[test]
fn only_public_addresses_pass_by_default() {
    let refused = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.255.0.9 169.254.1.1 \
        172.16.0.1 172.31.255.255 192.0.0.8 192.0.2.1 192.88.99.1 192.168.1.1 198.19.0.1 198.51.100.1 \
        203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 \
        ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 100::1 2001::1 2001:db8::1 2002:7f00:1:: 3fff::1 \
        5f00::1 fc00::1 fd12::1 fe80::1 fec0::1 ff02::1";
    let public = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 198.20.0.0 \
        223.255.255.255 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2001:200::1 2a00::1";
    for (addresses, expected) in [(refused, false), (public, true)] {
        for address in addresses.split_whitespace() {
            assert_eq!(passes(&[], "example.org", address, 80), expected, "{address}");
        }
    }
}

#[test]
fn the_list_lets_through_what_it_names_and_no_more() {
    for (entry, host, address, port, expected) in [
        ("Wiki.Corp", "wiki.corp.", "10.0.0.1", 80, true),
        ("wiki.corp", "a.wiki.corp", "10.0.0.1", 80, false),
        ("*.corp", "a.wiki.corp", "10.0.0.1", 80, true),
        ("*.corp", "notcorp", "10.0.0.1", 80, false),
        ("bücher.corp", "xn--bcher-kva.corp", "10.0.0.1", 80, true),
        ("localhost:3000", "localhost", "::1", 3000, true),
        ("localhost:3000", "localhost", "::1", 3001, false),
        ("localhost", "127.0.0.1", "127.0.0.1", 80, false),
        ("127.0.0.1", "localhost", "::ffff:127.0.0.1", 80, true),
        ("10.1.0.0/16", "a.corp", "10.1.9.9", 80, true),
        ("10.1.0.0/16", "a.corp", "10.2.0.0", 80, false),
        ("10.1.0.0/16:443", "a.corp", "10.1.9.9", 80, false),
        ("10.1.0.0/16:443", "a.corp", "10.1.9.9", 443, true),
        ("::1", "[::1]", "::1", 80, true),
        ("[::1]:81", "[::1]", "::1", 80, false),
        ("[fd00::/8]:80", "a.corp", "fd00::7", 80, true),
    ] {
        assert_eq!(passes(&[entry], host, address, port), expected, "{entry} for {host} at {address}");
    }
}

#[test]
fn of_mixed_addresses_only_the_public_ones_remain() {
    let found = vec!["10.0.0.1".parse().unwrap(), "11.0.0.1".parse().unwrap()];
    assert_eq!(Reach::default().vet("example.org", 80, found).unwrap(), ["11.0.0.1:80".parse().unwrap()]);
}

#[test]
fn a_malformed_entry_is_named() {
    for entry in ["", "*", "http://localhost", "a:b", "a:70000", "10.0.0.0/33", "10.*"] {
        let error = serde_json::from_value::<Reach>(json!({"allow": [entry]})).unwrap_err();
        assert!(error.to_string().starts_with(&format!("{entry:?} in the setting `allow`")), "{error}");
    }
}

#[tokio::test]
async fn every_spelling_of_this_machine_is_refused_once_resolved() {
    for host in
        ["localhost", "LOCALHOST.", "127.1", "0x7f.1", "2130706433", "[::1]", "::1", "[::ffff:7f00:1]"]
    {
        let error = Reach::default().resolve(host, 80).await.unwrap_err();
        assert!(matches!(error, Unreachable::NotPublic { .. }), "{host}: {error}");
    }
}
