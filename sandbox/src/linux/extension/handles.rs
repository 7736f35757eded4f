//! A call's handles, across the socket.
//!
//! A file to read crosses as a read-only descriptor. All else stays with the host, which serves it on a socket of the
//! call's own and shuts that when the call ends: a folder's descriptor would not stop `..`, and a draft's could
//! change the file after it was committed.

use std::{
    collections::HashMap,
    fs::File,
    io,
    os::{fd::OwnedFd, unix::net::UnixStream},
    sync::Arc,
};

use noodle::{
    Access, Entry, EntryKind,
    hosting::{Departure, Directory, Draft, Handles, Opened, Parcel, Tethers},
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::messages::{answer, outcome};
use crate::linux::wire::{Inbox, Outgoing};

/// The most that one step writes, so that memory stays flat.
const PIECE_BYTES: usize = 256 << 10;
/// How many folders a call may have open. A walk needs one for each level.
const MAX_OPEN: usize = 512;

/// One handle of a call. Its number is its place in the list.
#[derive(Serialize, Deserialize)]
pub struct Lent(Access, String, Kind);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Kind {
    File,
    New,
    Edit,
    Folder,
    Entry(EntryKind),
}

/// What is done with the handle whose number is the frame's id.
#[derive(Serialize, Deserialize)]
enum Step {
    Append,
    Set,
    Entries,
    File(String),
    Folder(String),
    IsIgnored(String, bool),
    Delete { recursive: bool },
    MoveTo(String),
    Close,
}

/// Describes the handles, and starts to serve them until `tethers` is dropped. The descriptors are those of the
/// files, in order, and then the socket if any handle needs it.
pub fn lend(handles: &Handles, tethers: &mut Tethers) -> io::Result<(Vec<Lent>, Vec<OwnedFd>)> {
    let (mut list, mut descriptors, mut served) = (Vec::new(), Vec::new(), HashMap::new());
    for (((access, path), opened), number) in handles.iter().zip(0..) {
        if let Opened::File(file) | Opened::Edit(file, _) = opened {
            descriptors.push(file.try_clone()?.into());
        }
        let kind = match opened {
            Opened::File(_) => Kind::File,
            Opened::New(_) => Kind::New,
            Opened::Edit(..) => Kind::Edit,
            Opened::Folder(_) => Kind::Folder,
            Opened::Entry(entry) => Kind::Entry(entry.kind()),
        };
        served.extend((kind != Kind::File).then(|| (number, opened.clone())));
        list.push(Lent(*access, path.clone(), kind));
    }
    if !served.is_empty() {
        let (near, far) = UnixStream::pair()?;
        let parcel = Parcel { descriptors: vec![far.into()], ..Parcel::default() };
        tethers.hold(&parcel)?;
        descriptors.extend(parcel.descriptors);
        let last = list.len() as u32;
        tokio::task::spawn_blocking(move || Server { served, last }.serve(&near));
    }
    Ok((list, descriptors))
}

struct Server {
    served: HashMap<u32, Opened>,
    last: u32,
}

impl Server {
    fn serve(mut self, socket: &UnixStream) -> io::Result<()> {
        let mut inbox = Inbox::new(0);
        loop {
            let frame = inbox.receive_blocking(socket)?;
            let outcome = self.take(frame.id, frame.message, &frame.bytes);
            answer(frame.id, outcome, |message| message)?.send_blocking(socket)?;
        }
    }

    fn take(&mut self, number: u32, step: Step, bytes: &[u8]) -> io::Result<Parcel> {
        match (self.served.get(&number), step) {
            (Some(Opened::New(draft) | Opened::Edit(_, draft)), Step::Append) => {
                Parcel::of(draft.append(bytes)?)
            }
            (Some(Opened::New(draft) | Opened::Edit(_, draft)), Step::Set) => Parcel::of(draft.set(bytes)?),
            (Some(Opened::Entry(entry)), Step::Delete { recursive }) => Parcel::of(entry.delete(recursive)?),
            (Some(Opened::Entry(entry)), Step::MoveTo(path)) => Parcel::of(entry.move_to(&path)?),
            (Some(Opened::Folder(folder)), Step::Entries) => Parcel::of(folder.entries()?),
            (Some(Opened::Folder(folder)), Step::IsIgnored(name, is_folder)) => {
                Parcel::of(folder.is_ignored(&name, is_folder))
            }
            (Some(Opened::Folder(folder)), Step::File(name)) => {
                Ok(Parcel { descriptors: vec![folder.file(&name)?.into()], ..Parcel::default() })
            }
            (Some(Opened::Folder(_)), Step::Folder(_)) if self.served.len() >= MAX_OPEN => {
                Err(io::Error::other(format!("A call may have at most {MAX_OPEN} folders open.")))
            }
            (Some(Opened::Folder(folder)), Step::Folder(name)) => {
                let below = Opened::Folder(folder.folder(&name)?);
                self.last = self.last.wrapping_add(1);
                self.served.insert(self.last, below);
                Parcel::of(self.last)
            }
            (_, Step::Close) => Parcel::of(self.served.remove(&number).is_some()),
            _ => Err(io::Error::other("This call has no such handle.")),
        }
    }
}

/// The reverse of [`lend`], in the extension.
pub fn borrow(list: Vec<Lent>, mut descriptors: Vec<OwnedFd>) -> Option<Handles> {
    let socket = list.iter().any(|Lent(.., kind)| *kind != Kind::File).then(|| descriptors.pop()).flatten();
    let line = socket.map(|socket| Arc::new(Mutex::new((socket.into(), Inbox::new(1)))));
    let mut files = descriptors.into_iter().map(|descriptor| Arc::new(File::from(descriptor)));
    let open = |(Lent(access, path, kind), number)| {
        let remote = || Some(Arc::new(Remote { line: line.clone()?, number, kind }));
        let opened = match kind {
            Kind::File => Opened::File(files.next()?),
            Kind::New => Opened::New(remote()?),
            Kind::Edit => Opened::Edit(files.next()?, remote()?),
            Kind::Folder => Opened::Folder(remote()?),
            Kind::Entry(_) => Opened::Entry(remote()?),
        };
        Some(((access, path), opened))
    };
    list.into_iter().zip(0..).map(open).collect()
}

/// A handle that the host serves.
struct Remote {
    line: Arc<Mutex<(UnixStream, Inbox)>>,
    number: u32,
    kind: Kind,
}

impl Remote {
    fn ask(&self, step: &Step, bytes: &[u8]) -> io::Result<Parcel> {
        let (socket, inbox) = &mut *self.line.lock();
        let sent = Outgoing::new(self.number, step, bytes, Vec::new())?.send_blocking(socket);
        let reply = sent.and_then(|()| inbox.receive_blocking(socket));
        outcome(reply.map_err(|_| io::Error::other("This handle is dead: its call has ended."))?)
    }

    fn write(&self, first: &Step, bytes: &[u8]) -> io::Result<()> {
        let mut pieces = bytes.chunks(PIECE_BYTES);
        self.ask(first, pieces.next().unwrap_or_default())?;
        pieces.try_for_each(|piece| self.ask(&Step::Append, piece).map(drop))
    }
}

impl Draft for Remote {
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        self.write(&Step::Append, bytes)
    }

    fn set(&self, bytes: &[u8]) -> io::Result<()> {
        self.write(&Step::Set, bytes)
    }
}

impl Directory for Remote {
    fn entries(&self) -> io::Result<Vec<Entry>> {
        self.ask(&Step::Entries, &[])?.parse()
    }

    fn file(&self, name: &str) -> io::Result<File> {
        let descriptor = self.ask(&Step::File(name.into()), &[])?.descriptors.pop();
        descriptor.map(File::from).ok_or(io::ErrorKind::InvalidData.into())
    }

    fn folder(&self, name: &str) -> io::Result<Arc<dyn Directory>> {
        let number = self.ask(&Step::Folder(name.into()), &[])?.parse()?;
        Ok(Arc::new(Self { line: self.line.clone(), number, kind: Kind::Folder }))
    }

    fn is_ignored(&self, name: &str, is_folder: bool) -> bool {
        self.ask(&Step::IsIgnored(name.into(), is_folder), &[]).and_then(Parcel::parse).unwrap_or(false)
    }
}

impl Departure for Remote {
    fn kind(&self) -> EntryKind {
        if let Kind::Entry(kind) = self.kind { kind } else { EntryKind::Other }
    }

    fn delete(&self, recursive: bool) -> io::Result<()> {
        self.ask(&Step::Delete { recursive }, &[]).map(drop)
    }

    fn move_to(&self, path: &str) -> io::Result<()> {
        self.ask(&Step::MoveTo(path.into()), &[]).map(drop)
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        if self.kind == Kind::Folder {
            let _ = self.ask(&Step::Close, &[]);
        }
    }
}
