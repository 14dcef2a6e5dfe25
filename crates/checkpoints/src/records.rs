//! The encoding of pins, ignore rules and references. Each is a list of records that have a fixed
//! number of fields, and each field is ended by a zero byte.

use std::path::Path;
use std::{fs, io};

/// Replaces a file in one step, so that no reader finds half of it.
pub(crate) fn save(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let temporary = file.with_extension("new");
    fs::write(&temporary, bytes)?;
    fs::rename(temporary, file)
}

/// Appends one record to `bytes`.
pub(crate) fn append<const FIELDS: usize>(bytes: &mut Vec<u8>, record: [&[u8]; FIELDS]) {
    for field in record {
        bytes.extend(field);
        bytes.push(0);
    }
}

/// Splits `bytes` into records. A last record with too few fields is dropped.
pub(crate) fn split<const FIELDS: usize>(bytes: &[u8]) -> Vec<[&[u8]; FIELDS]> {
    let fields: Vec<&[u8]> = bytes.split(|byte| *byte == 0).collect();
    let (records, _) = fields.as_chunks();
    records.to_vec()
}
