//! Asks the kernel which Unix sockets of the host's network are bound to a file, by `sock_diag(7)`.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rustix::io::retry_on_intr;
use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send, socket_with,
};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const UDIAG_SHOW_NAME: u32 = 1;
const UDIAG_SHOW_VFS: u32 = 2;
const UNIX_DIAG_NAME: u16 = 0;
const UNIX_DIAG_VFS: u16 = 1;
const TCP_ESTABLISHED: u8 = 1;

/// These are the sizes of `nlmsghdr`, `unix_diag_req`, `unix_diag_msg` and `nlattr`.
const HEADER_BYTES: usize = 16;
const REQUEST_BYTES: usize = 24;
const SOCKET_BYTES: usize = 16;
const ATTRIBUTE_HEADER_BYTES: usize = 4;

/// The kernel sends no more than this at once.
const BUFFER_BYTES: usize = 32 << 10;

/// A socket that can be reached through a file.
pub(super) struct BoundSocket {
    /// The number of the socket itself.
    pub id: u32,
    /// The low half of its file's inode number.
    pub inode: u32,
    /// The path that it was bound by. That may be relative, and the file may have moved since.
    pub name: PathBuf,
}

pub(super) fn bound_sockets() -> io::Result<Vec<BoundSocket>> {
    let protocol = Some(netlink::SOCK_DIAG);
    let kernel = socket_with(
        AddressFamily::NETLINK,
        SocketType::RAW,
        SocketFlags::CLOEXEC,
        protocol,
    )?;
    send(&kernel, &request(), SendFlags::empty())?;

    let mut sockets = Vec::new();
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        let (length, _) = retry_on_intr(|| recv(&kernel, &mut buffer[..], RecvFlags::empty()))?;
        let mut rest = &buffer[..length];
        while !rest.is_empty() {
            let (kind, body) = next_message(&mut rest).ok_or(io::ErrorKind::InvalidData)?;
            if kind == SOCK_DIAG_BY_FAMILY {
                sockets.extend(read_socket(body));
                continue;
            }
            // Any other message is the last, and starts with an error's number.
            return match read_u32(body, 0) {
                Some(0) => Ok(sockets),
                _ => Err(io::ErrorKind::Unsupported.into()),
            };
        }
    }
}

fn request() -> Vec<u8> {
    let length = HEADER_BYTES + REQUEST_BYTES;
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16;
    let every_state = u32::MAX;
    let any_socket = 0_u32;

    let mut bytes = Vec::new();
    bytes.extend((length as u32).to_ne_bytes());
    bytes.extend(SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    bytes.extend(flags.to_ne_bytes());
    bytes.resize(HEADER_BYTES, 0);
    bytes.extend([libc::AF_UNIX as u8, 0, 0, 0]);
    bytes.extend(every_state.to_ne_bytes());
    bytes.extend(any_socket.to_ne_bytes());
    bytes.extend((UDIAG_SHOW_NAME | UDIAG_SHOW_VFS).to_ne_bytes());
    bytes.resize(length, 0);
    bytes
}

fn read_socket(body: &[u8]) -> Option<BoundSocket> {
    let [_family, kind, state] = *body.first_chunk()?;
    // Only a datagram socket can still be reached once it is connected.
    if state == TCP_ESTABLISHED && i32::from(kind) != libc::SOCK_DGRAM {
        return None;
    }

    let mut name = None;
    let mut inode = None;
    let mut rest = body.get(SOCKET_BYTES..)?;
    while let Some((kind, value)) = next_attribute(&mut rest) {
        match kind {
            UNIX_DIAG_NAME => name = value.split(|byte| *byte == 0).next(),
            UNIX_DIAG_VFS => inode = read_u32(value, 0),
            _ => {}
        }
    }
    Some(BoundSocket {
        id: read_u32(body, 4)?,
        inode: inode?,
        name: OsStr::from_bytes(name?).into(),
    })
}

/// Takes a message off the front of the bytes, and returns its kind and its body.
fn next_message<'a>(bytes: &mut &'a [u8]) -> Option<(u16, &'a [u8])> {
    let length = usize::try_from(read_u32(bytes, 0)?).ok()?;
    let kind = read_u16(bytes, 4)?;
    Some((kind, take_padded(bytes, length)?.get(HEADER_BYTES..)?))
}

/// Takes an attribute off the front of the bytes, and returns its kind and its value.
fn next_attribute<'a>(bytes: &mut &'a [u8]) -> Option<(u16, &'a [u8])> {
    let length = usize::from(read_u16(bytes, 0)?);
    let kind = read_u16(bytes, 2)?;
    Some((
        kind,
        take_padded(bytes, length)?.get(ATTRIBUTE_HEADER_BYTES..)?,
    ))
}

fn take_padded<'a>(bytes: &mut &'a [u8], length: usize) -> Option<&'a [u8]> {
    let taken = bytes.get(..length)?;
    *bytes = bytes.get(length.next_multiple_of(4)..).unwrap_or_default();
    Some(taken)
}

fn read_u16(bytes: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn read_u32(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}
