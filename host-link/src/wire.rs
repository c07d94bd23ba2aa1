//! What carries frames.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    os::fd::{AsFd, FromRawFd, IntoRawFd},
    path::Path,
    time::{Duration, Instant},
};

use agent_core::link::MAX_REPLY_BYTES;
use anyhow::{Context, Result};
use host_child::await_input;

/// A transport, which may lose, damage or repeat frames.
pub trait Wire {
    /// Sends a frame, with its closing zero.
    fn send(&mut self, frame: &[u8]) -> Result<()>;
    /// The next frame, unless none comes in time.
    fn receive(&mut self, patience: Duration) -> Result<Option<Vec<u8>>>;
}

/// Cuts a stream of bytes into frames.
pub struct Frames<R> {
    reader: BufReader<R>,
    unfinished: Vec<u8>,
}

impl<R: Read + AsFd> Frames<R> {
    pub fn new(reader: BufReader<R>) -> Self {
        Self { reader, unfinished: Vec::new() }
    }

    pub fn next(&mut self, patience: Duration) -> io::Result<Option<Vec<u8>>> {
        let deadline = Instant::now() + patience;
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            // A stream that never ends must not keep us past the deadline.
            if self.reader.buffer().is_empty() && (left.is_zero() || !await_input(&self.reader, left)?) {
                return Ok(None);
            }
            let &byte = self.reader.fill_buf()?.first().ok_or(io::ErrorKind::UnexpectedEof)?;
            self.reader.consume(1);
            match byte {
                0 if self.unfinished.is_empty() => (),
                0 => return Ok(Some(std::mem::take(&mut self.unfinished))),
                // Whatever is longer is no frame, and will fail its CRC.
                _ if self.unfinished.len() > MAX_REPLY_BYTES => (),
                byte => self.unfinished.push(byte),
            }
        }
    }
}

/// A serial port, with 8 data bits, no parity and no flow control.
pub struct Serial(Frames<File>);

impl Serial {
    /// Opens it for this program alone.
    pub fn open(path: &Path, baud: u32) -> Result<Self> {
        let port = serialport::new(path.to_string_lossy(), baud).open_native();
        let port = port.with_context(|| format!("cannot open the serial port {}", path.display()))?;
        // SAFETY: the port has just given this descriptor up.
        let file = unsafe { File::from_raw_fd(port.into_raw_fd()) };
        // The port's lock is enough. This flag would outlast us on a pseudo-terminal.
        rustix::termios::ioctl_tiocnxcl(&file)?;
        Ok(Self(Frames::new(BufReader::new(file))))
    }
}

impl Wire for Serial {
    fn send(&mut self, frame: &[u8]) -> Result<()> {
        // The first zero ends whatever noise came before.
        self.0.reader.get_mut().write_all(&[&[0], frame].concat()).context("the serial port has gone")
    }

    fn receive(&mut self, patience: Duration) -> Result<Option<Vec<u8>>> {
        self.0.next(patience).context("the serial port has gone")
    }
}
