//! Opens a tunnel through a SOCKS 5 proxy (RFC 1928 and RFC 1929).
//!
//! It reads no byte beyond the proxy's replies, since a server such as SSH's speaks first.

use std::io;
use std::net::IpAddr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::failure::UserProxyError;
use crate::target::Target;
use crate::user_proxy::Credentials;

const VERSION: u8 = 5;
const NO_LOGIN: u8 = 0;
const PASSWORD_LOGIN: u8 = 2;
const PASSWORD_VERSION: u8 = 1;
const CONNECT: u8 = 1;
const RESERVED: u8 = 0;
const SUCCESS: u8 = 0;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;

pub(crate) async fn open_tunnel(
    proxy: &mut TcpStream,
    credentials: Option<&Credentials>,
    target: &Target,
) -> Result<(), UserProxyError> {
    log_in(proxy, credentials).await?;

    let mut request = vec![VERSION, CONNECT, RESERVED];
    match target.address {
        Some(IpAddr::V4(address)) => {
            request.push(IPV4);
            request.extend(address.octets());
        }
        Some(IpAddr::V6(address)) => {
            request.push(IPV6);
            request.extend(address.octets());
        }
        None => {
            request.push(NAME);
            push_with_length(&mut request, target.domain.as_bytes())?;
        }
    }
    request.extend(target.port.to_be_bytes());
    proxy.write_all(&request).await?;

    let [_, status, _, address_kind] = read(proxy).await?;
    if status != SUCCESS {
        return Err(UserProxyError::Socks(status));
    }
    let address_bytes = match address_kind {
        IPV4 => 4,
        IPV6 => 16,
        NAME => proxy.read_u8().await?.into(),
        _ => return Err(UserProxyError::NotSocks),
    };
    let mut address_and_port = vec![0; address_bytes + size_of::<u16>()];
    proxy.read_exact(&mut address_and_port).await?;
    Ok(())
}

async fn log_in(
    proxy: &mut TcpStream,
    credentials: Option<&Credentials>,
) -> Result<(), UserProxyError> {
    let greeting: &[u8] = match credentials {
        Some(_) => &[VERSION, 2, NO_LOGIN, PASSWORD_LOGIN],
        None => &[VERSION, 1, NO_LOGIN],
    };
    proxy.write_all(greeting).await?;

    let credentials = match (read(proxy).await?, credentials) {
        ([VERSION, NO_LOGIN], _) => return Ok(()),
        ([VERSION, PASSWORD_LOGIN], Some(credentials)) => credentials,
        ([VERSION, _], _) => return Err(UserProxyError::Credentials),
        _ => return Err(UserProxyError::NotSocks),
    };

    let mut login = vec![PASSWORD_VERSION];
    push_with_length(&mut login, &credentials.user)?;
    push_with_length(&mut login, &credentials.password)?;
    proxy.write_all(&login).await?;
    match read(proxy).await? {
        [_, SUCCESS] => Ok(()),
        _ => Err(UserProxyError::Credentials),
    }
}

fn push_with_length(message: &mut Vec<u8>, field: &[u8]) -> io::Result<()> {
    let length = u8::try_from(field.len())
        .map_err(|_| io::Error::other("a name or password is longer than 255 bytes"))?;
    message.push(length);
    message.extend(field);
    Ok(())
}

async fn read<const N: usize>(proxy: &mut TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    proxy.read_exact(&mut bytes).await?;
    Ok(bytes)
}
