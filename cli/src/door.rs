//! The broker's end of the socket: one bot's door, which opens to one token.

use std::{collections::VecDeque, io, path::PathBuf, sync::Arc, time::Duration};

use noodle_broker::{BotId, Broker};
use noodle_host::store::Tokens;
use subtle::ConstantTimeEq;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        UnixListener, UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::{Mutex, Semaphore},
    task::JoinSet,
};

use crate::{
    failure::{REFUSED, WRONG},
    messenger::frame::{self, Frame},
    tool_command::{Terminal, ToolCommand},
};

/// More than a command line can hold.
const MAX_REQUEST_BYTES: usize = 8 << 20;
/// Further messengers wait their turn, so that a bot cannot use up the broker's descriptors.
const MAX_CONNECTIONS: usize = 256;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Dropping it removes the socket, and so retires the token.
pub struct Door {
    listener: UnixListener,
    pub folder: tempfile::TempDir,
    pub token: Arc<str>,
}

impl Door {
    /// A socket in a folder that only this user can enter. It is not in the state, whose path may be too long.
    pub fn open() -> io::Result<Self> {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("noodle-").permissions(private).tempdir_in("/tmp")?;
        let token = Tokens::random::<32>().map_err(io::Error::other)?.into();
        Ok(Self { listener: UnixListener::bind(folder.path().join("socket"))?, folder, token })
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join("socket")
    }

    /// Answers for ever. Dropping the future ends every call.
    pub async fn serve(&self, broker: &Broker, bot: &BotId) {
        let (places, mut visits) = (Arc::new(Semaphore::new(MAX_CONNECTIONS)), JoinSet::new());
        while let Ok(place) = places.clone().acquire_owned().await {
            while visits.try_join_next().is_some() {}
            let Ok((stream, _)) = self.listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(10)).await;
                continue;
            };
            let (broker, bot, token) = (broker.clone(), bot.clone(), self.token.clone());
            visits.spawn(async move { (visit(stream, broker, bot, &token).await.is_ok(), drop(place)) });
        }
    }
}

async fn visit(stream: UnixStream, broker: Broker, bot: BotId, own_token: &str) -> io::Result<()> {
    let (mut reader, mut writer) = stream.into_split();
    let request =
        tokio::time::timeout(REQUEST_TIMEOUT, read(&mut reader, Frame::Request, MAX_REQUEST_BYTES)).await??;
    let fields: Vec<_> = request.split(|byte| *byte == 0).collect();
    let [frame::VERSION, token, terminal, command, words @ ..] = &fields[..] else {
        return turn_away(&mut writer, WRONG, "This messenger is not of the same release as the broker.")
            .await;
    };
    if !bool::from(token.ct_eq(own_token.as_bytes())) {
        return turn_away(&mut writer, REFUSED, "The token is wrong, or has been retired.").await;
    }
    if *command == b"mcp" {
        writer.write_all(&Frame::Tunnel.encode(&[])).await?;
        return noodle_mcp::serve(broker, bot, reader, writer).await;
    }
    let Ok(words) = words.iter().map(|word| String::from_utf8(word.to_vec())).collect::<Result<Vec<_>, _>>()
    else {
        return turn_away(&mut writer, WRONG, "Arguments must be UTF-8 text.").await;
    };
    let (inputs, input) = tokio::sync::mpsc::channel(1);
    let remote = Arc::new(Remote {
        writer: Mutex::new((writer, VecDeque::new())),
        input: input.into(),
        wants_progress: !terminal.is_empty(),
    });
    let command =
        ToolCommand { broker: &broker, bot: &bot, name: "messenger tool", terminal: remote.clone() };
    let listen = async {
        while let Ok(input) = read(&mut reader, Frame::Input, frame::MAX_INPUT_BYTES).await {
            drop(inputs.try_send(input));
        }
    };
    tokio::select! {
        biased;
        status = command.run(&words) => remote.show(Frame::Exit, &[status]).await,
        // The messenger has gone, so its call is cancelled.
        () = listen => {}
    }
    Ok(())
}

async fn read(reader: &mut OwnedReadHalf, expected: Frame, most: usize) -> io::Result<Vec<u8>> {
    let mut header = [0; frame::HEADER_BYTES];
    reader.read_exact(&mut header).await?;
    let (frame, length) = Frame::decode(header)?;
    if frame != expected || length > most {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut payload = vec![0; length];
    reader.read_exact(&mut payload).await?;
    Ok(payload)
}

async fn turn_away(writer: &mut OwnedWriteHalf, status: u8, why: &str) -> io::Result<()> {
    writer
        .write_all(
            &[Frame::Error.encode(format!("{why}\n").as_bytes()), Frame::Exit.encode(&[status])].concat(),
        )
        .await
}

struct Remote {
    /// With what is yet to be sent: a result and its exit status go in one write.
    writer: Mutex<(OwnedWriteHalf, VecDeque<u8>)>,
    input: Mutex<tokio::sync::mpsc::Receiver<Vec<u8>>>,
    wants_progress: bool,
}

#[noodle::async_trait]
impl Terminal for Remote {
    async fn show(&self, frame: Frame, payload: &[u8]) {
        let (writer, unsent) = &mut *self.writer.lock().await;
        unsent.extend(frame.encode(payload));
        // A write of progress can be dropped half done, so what has gone is taken off at each step.
        while matches!(frame, Frame::Progress | Frame::WantsInput | Frame::Exit) && !unsent.is_empty() {
            let Ok(count @ 1..) = writer.write(unsent.as_slices().0).await else { return };
            unsent.drain(..count);
        }
    }

    async fn input(&self) -> io::Result<Vec<u8>> {
        self.show(Frame::WantsInput, &[]).await;
        self.input.lock().await.recv().await.ok_or(io::ErrorKind::UnexpectedEof.into())
    }

    fn wants_progress(&self) -> bool {
        self.wants_progress
    }
}
