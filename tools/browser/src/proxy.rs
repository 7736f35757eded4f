//! The SOCKS5 proxy (RFC 1928) through which a browser makes every connection.
//!
//! Chromium sends it names and looks up none itself, so the address that is checked is the one connected to.

use std::{
    collections::VecDeque,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use noodle_shared_address::Reach;
use noodle_shared_chromium::Router;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::{AbortHandle, JoinSet},
    time::{sleep, timeout},
};
use url::Url;

/// Each takes two of the host's descriptors. More wait their turn.
const MAX_CONNECTIONS: usize = 256;
const MAX_FAILURES: usize = 256;
const GREETING: Duration = Duration::from_secs(10);
const CONNECTING: Duration = Duration::from_secs(20);
/// How long one address gets before the next is tried beside it (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

/// Dropping it ends its connections.
pub struct Proxy {
    port: u16,
    gate: Arc<Gate>,
    task: AbortHandle,
}

struct Gate {
    reach: Reach,
    /// The latest hosts and ports that failed, and why. SOCKS has no room for that.
    failures: Mutex<VecDeque<(String, u16, String)>>,
}

impl Proxy {
    pub async fn start(reach: Reach) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (port, gate) =
            (listener.local_addr()?.port(), Arc::new(Gate { reach, failures: Mutex::default() }));
        Ok(Self { port, task: tokio::spawn(gate.clone().accept(listener)).abort_handle(), gate })
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Router for Proxy {
    fn port(&self) -> u16 {
        self.port
    }

    fn failure(&self, url: &Url) -> Option<String> {
        let (host, port) = (url.host_str()?.trim_matches(['[', ']']), url.port_or_known_default()?);
        let failures = self.gate.failures.lock();
        failures.iter().find(|own| own.0 == host && own.1 == port).map(|own| own.2.clone())
    }
}

impl Gate {
    async fn accept(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok((client, _)) => drop(connections.spawn(self.clone().relay(client))),
                    Err(_) => sleep(HEAD_START).await,
                },
                Some(_) = connections.join_next() => {}
            }
        }
    }

    async fn relay(self: Arc<Self>, mut client: TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        let (host, port) = timeout(GREETING, destination(&mut client)).await??;
        let late = |_| Err(format!("{host}:{port} did not answer."));
        let server = timeout(CONNECTING, self.connect(&host, port)).await.unwrap_or_else(late);
        let server = server.map_err(|reason| {
            let mut failures = self.failures.lock();
            failures.push_front((host, port, reason));
            failures.truncate(MAX_FAILURES);
        });
        client.write_all(&[5, server.is_err().into(), 0, 1, 0, 0, 0, 0, 0, 0]).await?;
        let Ok(mut server) = server else { return Ok(()) };
        server.set_nodelay(true)?;
        // HTTP has no use for half a connection, and a server that never closes would keep its place.
        let ((mut asked, mut answers), (mut answered, mut asks)) = (client.split(), server.split());
        tokio::select! {
            sent = copy(&mut asked, &mut asks) => sent,
            received = copy(&mut answered, &mut answers) => received,
        }
    }

    async fn connect(&self, host: &str, port: u16) -> Result<TcpStream, String> {
        // No such name exists (RFC 6761), and Chromium's own services have been pointed at one.
        if host.ends_with(".invalid") {
            return Err(format!("The host {host} was not found."));
        }
        let addresses = self.reach.resolve(host, port).await.map_err(|error| error.to_string())?;
        first_to_answer(addresses)
            .await
            .map_err(|error| format!("{host}:{port} took no connection: {error}."))
    }
}

/// Reads a client's greeting and its request to connect to a name.
async fn destination(client: &mut TcpStream) -> io::Result<(String, u16)> {
    let mut start = [0; 4];
    if client.read_u8().await? == 5 && counted(client).await?.contains(&0) {
        client.write_all(&[5, 0]).await?;
        client.read_exact(&mut start).await?;
    }
    if start != [5, 1, 0, 3] {
        return Err(io::ErrorKind::Unsupported.into());
    }
    Ok((String::from_utf8(counted(client).await?).map_err(io::Error::other)?, client.read_u16().await?))
}

async fn counted(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}

async fn first_to_answer(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let (mut addresses, mut attempts) = (addresses.into_iter(), JoinSet::new());
    let mut last = io::ErrorKind::NotFound.into();
    loop {
        if let Some(address) = addresses.next() {
            attempts.spawn(TcpStream::connect(address));
        }
        match timeout(HEAD_START, attempts.join_next()).await {
            Ok(Some(Ok(Ok(stream)))) => return Ok(stream),
            Ok(Some(Ok(Err(error)))) => last = error,
            Ok(None) => return Err(last),
            _ => {}
        }
    }
}

async fn copy(
    from: &mut (impl AsyncReadExt + Unpin),
    to: &mut (impl AsyncWriteExt + Unpin),
) -> io::Result<()> {
    tokio::io::copy_buf(&mut tokio::io::BufReader::with_capacity(64 << 10, from), to).await.map(drop)
}
