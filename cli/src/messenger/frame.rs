//! What goes over the socket: a tag, a length of four bytes, and a payload.

use std::io::{self, Read};

pub const VERSION: &[u8] = b"1";
pub const HEADER_BYTES: usize = 5;
/// Above the limit on arguments, which JSON's escapes can swell.
pub const MAX_INPUT_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Frame {
    /// To the broker: the version, the token, whether there is a terminal, and the words, separated by NUL.
    Request,
    /// To the broker: standard input.
    Input,
    WantsInput,
    Out,
    Error,
    /// A line that replaces the last one of its kind.
    Progress,
    /// An extension, NUL, and the bytes of a file to save.
    File,
    /// From here on the socket carries MCP.
    Tunnel,
    /// The exit status.
    Exit,
}

impl Frame {
    const ALL: [Self; 9] = [
        Self::Request,
        Self::Input,
        Self::WantsInput,
        Self::Out,
        Self::Error,
        Self::Progress,
        Self::File,
        Self::Tunnel,
        Self::Exit,
    ];

    pub fn encode(self, payload: &[u8]) -> Vec<u8> {
        [&[self as u8], &(payload.len() as u32).to_le_bytes()[..], payload].concat()
    }

    /// The frame and the length of its payload.
    pub fn decode([tag, length @ ..]: [u8; HEADER_BYTES]) -> io::Result<(Self, usize)> {
        let frame =
            Self::ALL.into_iter().find(|frame| *frame as u8 == tag).ok_or(io::ErrorKind::InvalidData)?;
        Ok((frame, u32::from_le_bytes(length) as usize))
    }
}

pub fn read(from: &mut impl Read) -> io::Result<(Frame, Vec<u8>)> {
    let mut header = [0; HEADER_BYTES];
    from.read_exact(&mut header)?;
    let (frame, length) = Frame::decode(header)?;
    let mut payload = vec![0; length];
    from.read_exact(&mut payload)?;
    Ok((frame, payload))
}
