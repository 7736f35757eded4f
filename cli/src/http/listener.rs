//! The port: where it may be, TLS, and how long a connection may hold anything.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    sync::Arc,
    time::Duration,
};

use axum::Router;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use noodle::json;
use noodle_host::{Problem, config::Config};
use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpSocket, TcpStream},
};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower_service::Service;

use super::Gateway;

/// Further connections wait in the system's queue.
const MAX_CONNECTIONS: u64 = 16_384;
/// Also the most that a request's head may have.
const BUFFER_BYTES: usize = 128 << 10;
const LINGER: Duration = Duration::from_secs(2);

pub struct Listener {
    socket: TcpListener,
    tls: Mutex<Option<TlsAcceptor>>,
    connections: TaskTracker,
    closed: CancellationToken,
}

/// The two addresses of a request's connection.
#[derive(Clone, Copy)]
pub struct Ends {
    pub local: SocketAddr,
    pub peer: SocketAddr,
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// `HOST:PORT`, or a port on loopback.
pub fn address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or("write a port, or HOST:PORT such as 127.0.0.1:7410".into())
}

impl Listener {
    pub async fn bind(address: SocketAddr, config: &Config) -> Result<Self, Problem> {
        let tls = acceptor(config)?;
        if !address.ip().is_loopback() && tls.is_none() && !config.http().proxy {
            return Err(Problem::new(format!("{address} is not loopback, so tokens would cross the network in the clear"))
                .help("in [http], set `tls = { certificate = \"…\", key = \"…\" }`, or `proxy = true` if a proxy in front has TLS"));
        }
        let listen = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(4096)
        };
        let socket = listen().map_err(|error| {
            Problem::new(format!("cannot listen on {address}: {error}"))
                .help("pass another address to --http")
        })?;
        Ok(Self {
            socket,
            tls: tls.into(),
            connections: TaskTracker::new(),
            closed: CancellationToken::new(),
        })
    }

    pub fn url(&self) -> io::Result<String> {
        Ok(format!(
            "{}://{}",
            if self.tls.lock().is_some() { "https" } else { "http" },
            self.socket.local_addr()?
        ))
    }

    /// New connections get the certificate as it now is. TLS is never turned on or off.
    pub fn reload_certificate(&self, gateway: &Gateway) {
        let mut tls = self.tls.lock();
        let (Some(tls), Ok(config)) = (tls.as_mut(), gateway.running.host.config()) else { return };
        match acceptor(&config) {
            Ok(Some(new)) => {
                *tls = new;
                gateway.journal.info("certificate", json!({"message": "loaded anew"}));
            }
            Ok(None) => {}
            Err(problem) => gateway.journal.warn("certificate", json!({"message": problem.to_string()})),
        }
    }

    /// It never returns.
    pub async fn accept(&self, gateway: &Arc<Gateway>, router: Router) {
        let places = Arc::new(tokio::sync::Semaphore::new(room_for_connections()));
        while let Ok(place) = places.clone().acquire_owned().await {
            let Ok((stream, _)) = self.socket.accept().await else {
                tokio::time::sleep(Duration::from_millis(10)).await;
                continue;
            };
            let (tls, patience, count) = (
                self.tls.lock().clone(),
                gateway.settings().client_timeout(),
                gateway.metrics.connections.clone(),
            );
            let (router, closed) = (router.clone(), self.closed.clone());
            self.connections.spawn(async move {
                count.inc();
                let _ = converse(stream, tls, router, patience, closed).await;
                (count.dec(), drop(place))
            });
        }
    }

    /// Lets the answers that are ready go out.
    pub async fn close(&self) {
        self.closed.cancel();
        self.connections.close();
        let _ = tokio::time::timeout(LINGER, self.connections.wait()).await;
    }
}

async fn converse(
    socket: TcpStream,
    tls: Option<TlsAcceptor>,
    router: Router,
    patience: Duration,
    closed: CancellationToken,
) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let ends = Ends { local: socket.local_addr()?, peer: socket.peer_addr()? };
    let mut socket = TimeoutWriter::new(socket);
    socket.set_timeout(Some(patience));
    let mut stream: Box<dyn Stream> = match tls {
        Some(tls) => Box::new(Box::pin(tokio::time::timeout(patience, tls.accept(Box::pin(socket)))).await??),
        None => Box::new(Box::pin(socket)),
    };
    let service = service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(ends);
        router.clone().call(request)
    });
    let mut settings = http1::Builder::new();
    settings.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(BUFFER_BYTES);
    {
        let mut connection = std::pin::pin!(settings.serve_connection(TokioIo::new(&mut stream), service));
        match closed.run_until_cancelled(connection.as_mut()).await {
            Some(outcome) => outcome.map_err(io::Error::other)?,
            None => {
                connection.as_mut().graceful_shutdown();
                return connection.await.map_err(io::Error::other);
            }
        }
    }
    // To close on a body that is still coming would reset the connection, and the client would never see why.
    stream.shutdown().await.ok();
    let discard = async { tokio::io::copy(&mut stream, &mut tokio::io::sink()).await };
    tokio::time::timeout(LINGER, closed.run_until_cancelled(discard)).await?;
    Ok(())
}

/// Raises the limit on descriptors as far as is of use, and leaves half of them for servers, files and the store.
fn room_for_connections() -> usize {
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(2 * MAX_CONNECTIONS);
    limit.current = limit.current.map(|current| current.max(wanted));
    let _ = setrlimit(Resource::Nofile, limit);
    getrlimit(Resource::Nofile).current.map_or(MAX_CONNECTIONS, |current| MAX_CONNECTIONS.min(current / 2))
        as usize
}

fn acceptor(config: &Config) -> Result<Option<TlsAcceptor>, Problem> {
    let Some([certificate, key]) = config.tls_files()? else { return Ok(None) };
    let unreadable = |path: &std::path::Path, what: &str| {
        Problem::new(format!("{} cannot be read, or holds no {what} in PEM", path.display()))
    };
    let chain = CertificateDer::pem_file_iter(&certificate).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let chain = chain
        .ok()
        .filter(|chain| !chain.is_empty())
        .ok_or_else(|| unreadable(&certificate, "certificate"))?;
    let key = PrivateKeyDer::from_pem_file(&key).map_err(|_| unreadable(&key, "unencrypted private key"))?;
    let settings = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions();
    let settings = settings.and_then(|settings| settings.with_no_client_auth().with_single_cert(chain, key));
    let settings = settings.map_err(|error| {
        Problem::new(format!("the certificate and key in [http] cannot be used: {error}"))
    })?;
    Ok(Some(Arc::new(settings).into()))
}
