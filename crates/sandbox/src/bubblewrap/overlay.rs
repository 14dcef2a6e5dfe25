//! Shows a real folder as if it were writable, and keeps the writes elsewhere.

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::mount::{MountFlags, mount};
use rustix::process::fchdir;

use super::tree::{c_path, open_without_links};
use crate::space::{Folders, make_folder, name_for};

/// The real folder is the current one, since it is opened without following links. Unless it is
/// `volatile`, unmounting an overlay waits until all that was written to the disk has been saved.
const OPTIONS: &str = "userxattr,volatile,index=off,lowerdir=.";

/// An overlay that is ready to be mounted once.
pub(super) struct Overlay {
    real: CString,
    options: CString,
    /// The overlay is mounted over its own work folder, which nothing else has a use for.
    mount_point: CString,
}

impl Overlay {
    /// Makes the folders of an overlay of `real`, inside `parent`. It has what was written to
    /// earlier overlays of that folder there. Also returns where it will be mounted.
    pub fn prepare(real: &Path, parent: &Path) -> io::Result<(Self, PathBuf)> {
        let folder = parent.join(name_for(real.as_os_str().as_bytes()));
        let upper = folder.join(Folders::UPPER);
        make_folder(&folder)?;
        make_folder(&upper)?;
        // The kernel refuses a work folder that a volatile overlay has used before.
        let work = tempfile::tempdir_in(&folder)?.keep();

        let mut options = Vec::from(OPTIONS);
        push_option(&mut options, "upperdir", &upper);
        push_option(&mut options, "workdir", &work);
        let overlay = Self {
            real: c_path(real)?,
            options: CString::new(options)?,
            mount_point: c_path(&work)?,
        };
        Ok((overlay, work))
    }

    pub fn real(&self) -> &CStr {
        &self.real
    }

    /// Mounts the overlay, and returns where. It allocates nothing.
    pub fn mount(&self) -> rustix::io::Result<&CStr> {
        fchdir(open_without_links(&self.real)?)?;
        let flags = MountFlags::NOSUID | MountFlags::NODEV;
        mount(
            c"overlay",
            &*self.mount_point,
            c"overlay",
            flags,
            &*self.options,
        )?;
        Ok(&self.mount_point)
    }
}

fn push_option(options: &mut Vec<u8>, name: &str, path: &Path) {
    options.extend(format!(",{name}=").bytes());
    for byte in path.as_os_str().as_bytes() {
        if b"\\,:".contains(byte) {
            options.push(b'\\');
        }
        options.push(*byte);
    }
}
