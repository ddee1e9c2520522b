//! An export as a zip that is sent while it is made.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use tiara_core::{Report, Searches};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::Export;

const CHUNK: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 4;
/// A stalled download holds a thread, and pictures in memory.
const READ_TIMEOUT: Duration = Duration::from_secs(60);

/// `slot` is kept until the work ends, which it does as soon as nobody reads the stream.
pub fn zip(
    searches: impl Searches + 'static,
    report: Report,
    slot: impl Send + 'static,
) -> impl Stream<Item = io::Result<Bytes>> {
    let (chunks, mut receiver) = mpsc::channel(CHUNKS_AHEAD);
    tokio::task::spawn_blocking(move || {
        let pipe = BufWriter::with_capacity(CHUNK, Pipe(chunks.clone()));
        let written = write(&mut Export::new(&searches, &report), pipe);
        drop(slot);
        // An error breaks the connection off, so that half a zip does not pass for a whole one.
        if let Err(error) = written {
            tokio::spawn(async move { chunks.send(Err(error)).await });
        }
    });
    stream::poll_fn(move |context| receiver.poll_recv(context))
}

fn write(export: &mut Export, to: impl Write) -> io::Result<()> {
    let runtime = Handle::current();
    let mut zip = ZipWriter::new_stream(to);
    let mut add = |name: &str, content: &[u8]| {
        zip.start_file(name, SimpleFileOptions::default())?;
        zip.write_all(content)
    };
    let no_spares = Default::default();
    let mut pictures = Box::pin(export.pictures(&no_spares));
    while let Some((name, picture)) = runtime.block_on(pictures.next()) {
        add(&name, &picture)?;
    }
    drop(pictures);
    runtime.block_on(export.documents()).try_for_each(|(name, text)| add(name, text.as_bytes()))?;
    if !export.problems.is_empty() {
        add("MISSING.txt", export.problems.join("\n").as_bytes())?;
    }
    zip.finish()?.flush()
}

struct Pipe(mpsc::Sender<io::Result<Bytes>>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Handle::current()
            .block_on(self.0.send_timeout(Ok(Bytes::copy_from_slice(bytes)), READ_TIMEOUT))
            .map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
