### Texts about the connections between a device, a gateway and a host.

## The sealed channel

connection-wrong-host = Another host answered than the one in the link.
connection-handshake-failed = The handshake failed: a frame was damaged, or a key is wrong.
connection-host-not-proved = The host did not prove that the address is its own.
connection-not-a-host-id = That is not a host id.
connection-sealed-frame-refused = A sealed frame was refused: { $cause }.
connection-frame-changed = it was changed, repeated or reordered

## What a gateway tells a browser or a host

connection-host-away = That host is not connected to this server.
connection-host-replaced = This host has connected again. If it did not, a copy of its data directory is in use.
connection-wrong-join-token = The join token is wrong. Set COUNTERSIGN_GATEWAY_TOKEN to the gateway's.
connection-wrong-version = The { $peer } speaks protocol { $peer_version } and this server { $version }. Update the { $older }.
connection-nothing-came = Nothing came for { $seconds } seconds.
connection-frame-refused = A frame was refused: { $cause }.
connection-frame-too-large = it is over the limit of { $bytes } bytes
connection-frame-undecodable = it cannot be decoded
connection-server-full = This server has its limit of { $connections } connections. Try again shortly.
connection-address-limit = An address may have { $connections } connections, and open { $per_second } a second. Try again shortly.
connection-frame-rate = A browser may send { $frames } frames a second.
connection-host-full = { $browsers } browsers are connected to that host.
connection-congested = The link to the host is congested.
connection-window-exceeded = The other end sent more than there was room for.

## Why a host is not connected to its gateway. "It" is the gateway.

connection-gateway-no-answer = It does not answer.
connection-gateway-status = It answered { $status }. { $explanation }
connection-gateway-no-challenge = It sent no challenge.
connection-gateway-silent = It went silent.
connection-gateway-closed = It closed the connection.

## What a client makes of a stored report that gives no cause

connection-report-without-checkpoint = no checkpoint could be taken
connection-gateway-not-answered-yet = It has not answered yet.
