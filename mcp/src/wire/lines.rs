//! Reads and writes lines. rmcp drops these futures at any point, so no state lives in them.

use std::{io, sync::Arc};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};

use super::MAX_MESSAGE_BYTES;

const BUFFER_BYTES: usize = 64 << 10;
/// How much of each end of an overlong line is kept, to find its id in.
const END_BYTES: usize = 4 << 10;

pub(super) struct Reader<R> {
    input: BufReader<R>,
    line: Vec<u8>,
    is_overlong: bool,
    is_used: bool,
}

pub(super) enum Line<'a> {
    Whole(&'a [u8]),
    /// Only its two ends.
    Overlong(&'a [u8]),
}

impl<R: AsyncRead + Unpin> Reader<R> {
    pub fn new(input: R) -> Self {
        Self {
            input: BufReader::with_capacity(BUFFER_BYTES, input),
            line: Vec::new(),
            is_overlong: false,
            is_used: false,
        }
    }

    /// The next line, or `None` when there will be no more.
    pub async fn next(&mut self) -> Option<Line<'_>> {
        if std::mem::take(&mut self.is_used) {
            self.line.clear();
            self.line.shrink_to(BUFFER_BYTES);
            self.is_overlong = false;
        }
        while !self.is_used {
            let available = self.input.fill_buf().await.ok()?;
            if available.is_empty() && self.line.is_empty() {
                return None;
            }
            let end = memchr::memchr(b'\n', available);
            let count = end.map_or(available.len(), |end| end + 1);
            self.is_used = end.is_some() || available.is_empty();
            self.line.extend_from_slice(available.get(..count)?);
            self.input.consume(count);
            self.is_overlong |= self.line.len() - usize::from(end.is_some()) > MAX_MESSAGE_BYTES;
            if self.is_overlong && self.line.len() > 2 * END_BYTES {
                self.line.drain(END_BYTES..self.line.len() - END_BYTES);
            }
        }
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line).trim_ascii();
        Some(if self.is_overlong { Line::Overlong(line) } else { Line::Whole(line) })
    }
}

pub(super) struct Writer<W> {
    queued: Mutex<Vec<u8>>,
    output: tokio::sync::Mutex<Option<Output<W>>>,
}

struct Output<W> {
    stream: W,
    bytes: Vec<u8>,
    written: usize,
}

impl<W: AsyncWrite + Unpin + Send + 'static> Writer<W> {
    pub fn new(stream: W) -> Arc<Self> {
        Arc::new(Self {
            queued: Mutex::default(),
            output: Some(Output { stream, bytes: Vec::new(), written: 0 }).into(),
        })
    }

    /// Queues a message at once, and gives the future that writes it.
    pub fn send<M: Serialize>(
        self: &Arc<Self>,
        message: &M,
    ) -> impl Future<Output = io::Result<()>> + Send + use<W, M> {
        let mut queued = self.queued.lock();
        let before = queued.len();
        let encoded = serde_json::to_writer(&mut *queued, message);
        if encoded.is_ok() {
            queued.push(b'\n')
        } else {
            queued.truncate(before)
        }
        let writer = self.clone();
        async move {
            encoded?;
            writer.flush().await
        }
    }

    /// How many bytes wait behind those that are being written.
    pub fn unsent(&self) -> usize {
        self.queued.lock().len()
    }

    pub async fn flush(&self) -> io::Result<()> {
        let mut output = self.output.lock().await;
        let Output { stream, bytes, written } = output.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        loop {
            match bytes.get(*written..).filter(|rest| !rest.is_empty()) {
                Some(rest) => match stream.write(rest).await? {
                    0 => return Err(io::ErrorKind::WriteZero.into()),
                    count => *written += count,
                },
                None => {
                    bytes.clear();
                    bytes.shrink_to(BUFFER_BYTES);
                    *written = 0;
                    std::mem::swap(bytes, &mut self.queued.lock());
                    if bytes.is_empty() {
                        return stream.flush().await;
                    }
                }
            }
        }
    }

    pub async fn close(&self) {
        self.output.lock().await.take();
    }
}
