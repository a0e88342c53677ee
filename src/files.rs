//! Reading text and writing whole files.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use encoding_rs_io::DecodeReaderBytesBuilder;
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::limits;

/// A user's text file: UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let refuse = |cause: &dyn std::fmt::Display| Error::Input(format!("{}: {cause}", path.display()));
    let file = File::open(path).map_err(|error| refuse(&error))?;
    let mut decoder = DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(file);
    let mut bytes = Vec::new();
    decoder.by_ref().take(limits::FILE_BYTES + 1).read_to_end(&mut bytes).map_err(|error| refuse(&error))?;
    if bytes.len() as u64 > limits::FILE_BYTES {
        return Err(refuse(&format!("larger than the limit of {} MiB", limits::FILE_BYTES >> 20)));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
        refuse(&format!("line {line} is not UTF-8 text; save the file as UTF-8 (\"CSV UTF-8\" in a spreadsheet)"))
    })
}

/// The line, counted from 1, that holds byte `offset`.
pub fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

/// Writes `path` so that readers see the old file or the new one, never a part.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || {
        let mut buffer = BufWriter::with_capacity(1 << 16, AtomicWriteFile::open(path)?);
        write(&mut buffer)?;
        buffer.into_inner()?.commit()
    };
    attempt().map_err(Error::at(path))
}

/// SHA-256, in hexadecimal.
pub fn checksum(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}
