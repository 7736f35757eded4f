//! Frames on a private socket: a JSON message, with raw bytes and descriptors beside it.

use std::{
    collections::VecDeque,
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::net::UnixStream,
    },
};

use noodle::{Refusal, VirtualFs};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::io::Interest;

/// Room for the largest attachment, in Base64, and as much again.
pub const MAX_JSON_BYTES: usize = 96 << 20;
/// The id, the two lengths and the number of descriptors, each in four bytes.
const HEADER_BYTES: usize = 16;
/// Linux takes at most 253 in one message.
const DESCRIPTORS_AT_ONCE: usize = 128;
const READ_BYTES: usize = 256 << 10;

pub struct Frame<M> {
    /// Pairs an answer with its request.
    pub id: u32,
    pub message: M,
    pub bytes: Vec<u8>,
    pub descriptors: Vec<OwnedFd>,
}

/// A frame on its way out.
pub struct Outgoing {
    encoded: Vec<u8>,
    sent: usize,
    descriptors: VecDeque<OwnedFd>,
}

/// What has come in.
pub struct Inbox {
    buffer: Vec<u8>,
    unread: std::ops::Range<usize>,
    descriptors: VecDeque<OwnedFd>,
    /// How many descriptors the other side may have waiting here. The kernel closes those that are not taken.
    room: usize,
}

/// An error, as it crosses the socket.
#[derive(Debug, Serialize, Deserialize)]
pub struct Fault {
    message: String,
    refusal: Option<Refusal>,
    /// Its place in [`KINDS`].
    kind: Option<usize>,
}

const KINDS: [io::ErrorKind; 8] = {
    use io::ErrorKind::*;
    [
        NotFound,
        PermissionDenied,
        AlreadyExists,
        NotADirectory,
        IsADirectory,
        InvalidData,
        FileTooLarge,
        Unsupported,
    ]
};

impl Outgoing {
    pub fn new(
        id: u32,
        message: &impl Serialize,
        bytes: &[u8],
        descriptors: Vec<OwnedFd>,
    ) -> io::Result<Self> {
        let mut encoded = Vec::with_capacity(256 + bytes.len());
        encoded.resize(HEADER_BYTES, 0);
        serde_json::to_writer(&mut encoded, message)?;
        let json = encoded.len() - HEADER_BYTES;
        check_sizes(json, bytes.len())?;
        let header = [id, json as u32, bytes.len() as u32, descriptors.len() as u32].map(u32::to_le_bytes);
        encoded.splice(..HEADER_BYTES, header.into_iter().flatten());
        encoded.extend(bytes);
        Ok(Self { encoded, sent: 0, descriptors: descriptors.into() })
    }

    pub fn send_blocking(mut self, socket: &UnixStream) -> io::Result<()> {
        while !self.advance(socket.as_fd())? {}
        Ok(())
    }

    pub async fn send(mut self, socket: &tokio::net::UnixStream) -> io::Result<()> {
        while !socket.async_io(Interest::WRITABLE, || self.advance(socket.as_fd())).await? {}
        Ok(())
    }

    /// Sends what the socket takes, and tells whether that was all.
    fn advance(&mut self, socket: BorrowedFd) -> io::Result<bool> {
        let batch: Vec<_> = self.descriptors.iter().take(DESCRIPTORS_AT_ONCE).map(AsFd::as_fd).collect();
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(DESCRIPTORS_AT_ONCE))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !batch.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(&batch));
        }
        // Each batch of descriptors needs a byte to travel with.
        let end = if batch.len() < self.descriptors.len() { self.sent + 1 } else { self.encoded.len() };
        let bytes = [IoSlice::new(self.encoded.get(self.sent..end).unwrap_or_default())];
        self.sent +=
            rustix::io::retry_on_intr(|| sendmsg(socket, &bytes, &mut control, SendFlags::NOSIGNAL))?;
        let passed = batch.len();
        self.descriptors.drain(..passed);
        Ok(self.sent == self.encoded.len())
    }
}

impl Inbox {
    pub fn new(room_for_descriptors: usize) -> Self {
        Self { buffer: Vec::new(), unread: 0..0, descriptors: VecDeque::new(), room: room_for_descriptors }
    }

    pub fn receive_blocking<M: DeserializeOwned>(&mut self, socket: &UnixStream) -> io::Result<Frame<M>> {
        loop {
            match self.pop()? {
                Ok(frame) => return Ok(frame),
                Err(missing) => self.fill(socket.as_fd(), missing)?,
            }
        }
    }

    /// Loses nothing if it is dropped.
    pub async fn receive<M: DeserializeOwned>(
        &mut self,
        socket: &tokio::net::UnixStream,
    ) -> io::Result<Frame<M>> {
        loop {
            match self.pop()? {
                Ok(frame) => return Ok(frame),
                Err(missing) => {
                    socket.async_io(Interest::READABLE, || self.fill(socket.as_fd(), missing)).await?
                }
            }
        }
    }

    /// The next frame, or how many more bytes it needs.
    fn pop<M: DeserializeOwned>(&mut self) -> io::Result<Result<Frame<M>, usize>> {
        let unread = self.buffer.get(self.unread.clone()).unwrap_or_default();
        let Some((header, body)) =
            unread.as_chunks::<4>().0.first_chunk::<4>().zip(unread.get(HEADER_BYTES..))
        else {
            return Ok(Err(HEADER_BYTES));
        };
        let [id, json, bytes, descriptors] = header.map(|field| u32::from_le_bytes(field) as usize);
        check_sizes(json, bytes)?;
        let Some((text, raw)) = body.get(..json).zip(body.get(json..json + bytes)) else {
            return Ok(Err(json + bytes - body.len()));
        };
        if descriptors > self.descriptors.len() {
            return Err(io::Error::other("descriptors were lost on the way: too many files are open"));
        }
        let (message, descriptors) =
            (serde_json::from_slice(text)?, self.descriptors.drain(..descriptors).collect());
        let frame = Frame { id: id as u32, message, bytes: raw.to_vec(), descriptors };
        self.unread.start += HEADER_BYTES + json + bytes;
        if self.unread.is_empty() && self.buffer.len() > 8 * READ_BYTES {
            (self.buffer, self.unread) = Default::default();
        }
        Ok(Ok(frame))
    }

    fn fill(&mut self, socket: BorrowedFd, missing: usize) -> io::Result<()> {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        let wanted = self.unread.end + missing.clamp(4096, READ_BYTES);
        self.buffer.resize(self.buffer.len().max(wanted), 0);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(DESCRIPTORS_AT_ONCE))];
        let has_room = self.descriptors.len() < self.room;
        let mut control = RecvAncillaryBuffer::new(if has_room { &mut space } else { &mut [] });
        let mut into = [IoSliceMut::new(self.buffer.get_mut(self.unread.end..).unwrap_or_default())];
        let count =
            rustix::io::retry_on_intr(|| recvmsg(socket, &mut into, &mut control, RecvFlags::CMSG_CLOEXEC))?
                .bytes;
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(descriptors) = message {
                self.descriptors.extend(descriptors);
            }
        }
        self.unread.end += count;
        if count == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }
}

fn check_sizes(json: usize, bytes: usize) -> io::Result<()> {
    if json > MAX_JSON_BYTES || bytes > VirtualFs::MAX_BYTES {
        return Err(io::Error::other(format!("a message may have at most {} MiB", MAX_JSON_BYTES >> 20)));
    }
    Ok(())
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        let refusal = error.get_ref().and_then(|inner| inner.downcast_ref::<Refusal>()).cloned();
        Self {
            message: error.to_string(),
            refusal,
            kind: KINDS.iter().position(|kind| *kind == error.kind()),
        }
    }
}

impl From<Fault> for io::Error {
    fn from(Fault { message, refusal, kind }: Fault) -> Self {
        let kind = kind.and_then(|index| KINDS.get(index).copied()).unwrap_or(io::ErrorKind::Other);
        match refusal {
            Some(refusal) => Self::new(kind, Refusal { message, ..refusal }),
            None => Self::new(kind, message),
        }
    }
}
