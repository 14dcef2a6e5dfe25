//! The namespaces that the commands of a space join: a user namespace, a network with only a
//! loopback, and mounts that have the overlays of the user's package caches.
//!
//! Only descriptors hold them, so nothing is left of them when the host has gone.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::net::{SocketAddr, TcpListener};
use std::ops::RangeInclusive;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::fs::{Mode, OFlags, open};
use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use super::overlay::Overlay;
use crate::kernel::{in_child, unshare_mounts};
use crate::space::Folders;

/// A port is picked from these, which are above those that the kernel hands out to commands.
const PICKED_PORTS: RangeInclusive<u16> = 61000..=u16::MAX;

/// It takes a fork to make a socket in the space's network, so this many are made at once.
const SOCKETS_MADE_AT_ONCE: usize = 8;

const BACKLOG: i32 = 1024;

/// The namespaces of one space, each of which is made when it is first needed.
pub(crate) struct Namespaces {
    /// The path of the `bwrap` program.
    program: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    network: Option<Arc<Network>>,
    mounts: Option<Arc<SpaceMounts>>,
    /// Sockets of the space's network that are not bound yet.
    spare_sockets: Vec<(AddressFamily, OwnedFd)>,
}

/// A network namespace, and the user namespace that owns it.
struct Network {
    user: File,
    network: File,
}

/// A mount namespace that is like the host's, but also has an overlay of each package cache.
///
/// Two overlays must not write to one folder, so all commands share these.
pub(crate) struct SpaceMounts {
    network: Arc<Network>,
    namespace: OwnedFd,
    /// Where the overlay of each real cache is mounted.
    pub overlays: BTreeMap<PathBuf, PathBuf>,
    /// The generation of the space's quota in which the overlays were mounted.
    generation: u64,
}

impl Namespaces {
    pub fn new(program: PathBuf) -> Self {
        Self {
            program,
            state: Mutex::default(),
        }
    }

    /// Returns the mounts for a command. If there are none yet, these `caches` get overlays.
    pub fn mounts(
        &self,
        folders: &Folders,
        caches: &[PathBuf],
        generation: u64,
    ) -> io::Result<Arc<SpaceMounts>> {
        let mut state = self.lock();
        state
            .mounts
            .take_if(|mounts| mounts.generation != generation);
        if let Some(mounts) = &state.mounts {
            return Ok(Arc::clone(mounts));
        }

        let network = state.network(&self.program)?;
        let mounts = Arc::new(SpaceMounts::make(network, folders, caches, generation)?);
        state.mounts = Some(Arc::clone(&mounts));
        Ok(mounts)
    }

    /// Drops the mounts, unless a process has them. An overlay remembers which files it has not
    /// found, so only a new one is sure to show what has been added to a real cache.
    pub fn drop_unused_mounts(&self) {
        self.lock()
            .mounts
            .take_if(|mounts| Arc::strong_count(mounts) == 1);
    }

    /// Listens in the space's network. A socket stays in the network that it was made in.
    pub fn listen(&self, mut address: SocketAddr) -> io::Result<TcpListener> {
        let family = match address {
            SocketAddr::V4(_) => AddressFamily::INET,
            SocketAddr::V6(_) => AddressFamily::INET6,
        };
        let ports = match address.port() {
            0 => PICKED_PORTS,
            port => port..=port,
        };

        // Two sockets can be bound to one port until either listens, so the lock is held till then.
        let mut state = self.lock();
        let socket = state.take_socket(&self.program, family)?;
        net::sockopt::set_socket_reuseaddr(&socket, true)?;
        for port in ports {
            address.set_port(port);
            match net::bind(&socket, &address) {
                Err(Errno::ADDRINUSE) => continue,
                bound => bound?,
            }
            net::listen(&socket, BACKLOG)?;
            return Ok(socket.into());
        }
        Err(Errno::ADDRINUSE.into())
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn network(&mut self, program: &Path) -> io::Result<Arc<Network>> {
        let network = match self.network.take() {
            Some(network) => network,
            None => Arc::new(Network::make(program)?),
        };
        self.network = Some(Arc::clone(&network));
        Ok(network)
    }

    fn take_socket(&mut self, program: &Path, family: AddressFamily) -> io::Result<OwnedFd> {
        let spare = self
            .spare_sockets
            .iter()
            .position(|spare| spare.0 == family);
        if let Some(index) = spare {
            return Ok(self.spare_sockets.swap_remove(index).1);
        }

        let network = self.network(program)?;
        let (sender, receiver) = UnixDatagram::pair()?;
        in_child(move || {
            network.enter()?;
            for _ in 0..SOCKETS_MADE_AT_ONCE {
                let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
                let socket = net::socket_with(family, SocketType::STREAM, flags, None)?;
                send(&sender, socket.as_fd(), &[])?;
            }
            Ok(())
        })?;
        for _ in 1..SOCKETS_MADE_AT_ONCE {
            self.spare_sockets
                .push((family, receive(&receiver, &mut [])?));
        }
        receive(&receiver, &mut [])
    }
}

impl Network {
    /// Has bubblewrap make the namespaces, since Ubuntu lets no other program do so.
    fn make(program: &Path) -> io::Result<Self> {
        let mut holder = Command::new(program)
            .args(["--unshare-user", "--unshare-net", "--cap-drop", "ALL"])
            .args([
                "--dev-bind",
                "/",
                "/",
                "/bin/sh",
                "-c",
                "echo $$; read -r _",
            ])
            .env_clear()
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;

        let stdout = holder.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let line = BufReader::new(stdout).lines().map_while(Result::ok).next();
        let opened = line.and_then(|id| id.parse().ok()).map(Self::of_process);

        if let Some(mut stdin) = holder.stdin.take()
            && opened.is_some()
        {
            let _ = stdin.write_all(b"\n");
        }
        let errors = holder.wait_with_output()?.stderr;
        let complaint = String::from_utf8_lossy(&errors).trim().replace('\n', " ");
        opened.unwrap_or_else(|| Err(io::Error::other(complaint)))
    }

    fn of_process(id: u32) -> io::Result<Self> {
        Ok(Self {
            user: File::open(format!("/proc/{id}/ns/user"))?,
            network: File::open(format!("/proc/{id}/ns/net"))?,
        })
    }

    fn enter(&self) -> rustix::io::Result<()> {
        move_into_link_name_space(self.user.as_fd(), Some(LinkNameSpaceType::User))?;
        move_into_link_name_space(self.network.as_fd(), Some(LinkNameSpaceType::Network))
    }
}

impl SpaceMounts {
    /// Makes the namespace. A cache that cannot have an overlay is left out.
    fn make(
        network: Arc<Network>,
        folders: &Folders,
        caches: &[PathBuf],
        generation: u64,
    ) -> io::Result<Self> {
        folders.delete_work_folders();
        let mut prepared = Vec::new();
        let mut paths = Vec::new();
        for cache in caches {
            let (overlay, mount_point) = Overlay::prepare(cache, &folders.overlays)?;
            prepared.push(overlay);
            paths.push((cache.clone(), mount_point));
        }

        let (sender, receiver) = UnixDatagram::pair()?;
        let joined = Arc::clone(&network);
        let mut outcomes = vec![0; caches.len()];
        in_child(move || {
            joined.enter()?;
            unshare_mounts()?;
            for (overlay, outcome) in prepared.iter().zip(&mut outcomes) {
                *outcome = overlay.mount().is_ok().into();
            }
            let namespace = open(c"/proc/self/ns/mnt", OFlags::CLOEXEC, Mode::empty())?;
            send(&sender, namespace.as_fd(), &outcomes)
        })?;

        let mut outcomes = vec![0; caches.len()];
        let namespace = receive(&receiver, &mut outcomes)?;
        let mounted = paths
            .into_iter()
            .zip(outcomes)
            .filter(|(_, outcome)| *outcome != 0);
        Ok(Self {
            network,
            namespace,
            overlays: mounted.map(|(paths, _)| paths).collect(),
            generation,
        })
    }

    /// Moves a forked child into all of the space's namespaces. It allocates nothing.
    pub(super) fn enter(&self) -> rustix::io::Result<()> {
        self.network.enter()?;
        move_into_link_name_space(self.namespace.as_fd(), Some(LinkNameSpaceType::Mount))
    }
}

/// Sends a descriptor and some bytes. It allocates nothing, and does not wait for the receiver.
fn send(sender: &UnixDatagram, descriptor: BorrowedFd<'_>, bytes: &[u8]) -> rustix::io::Result<()> {
    let descriptors = [descriptor];
    let mut buffer = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut buffer);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    net::sendmsg(
        sender,
        &[IoSlice::new(bytes)],
        &mut control,
        SendFlags::DONTWAIT,
    )?;
    Ok(())
}

/// Takes a descriptor and some bytes that have already been sent.
fn receive(receiver: &UnixDatagram, bytes: &mut [u8]) -> io::Result<OwnedFd> {
    let mut buffer = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut buffer);
    let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT;
    net::recvmsg(receiver, &mut [IoSliceMut::new(bytes)], &mut control, flags)?;

    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    // The kernel leaves the descriptor out if the host has too many.
    descriptor.ok_or_else(|| Errno::MFILE.into())
}
