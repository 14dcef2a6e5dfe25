connection-wrong-host = 应答的主机不是链接中的那一台。
connection-handshake-failed = 握手失败：数据帧已损坏，或密钥不正确。
connection-host-not-proved = 主机未能证明该地址属于它。
connection-not-a-host-id = 这不是主机 ID。
connection-sealed-frame-refused = 加密帧被拒绝：{ $cause }。
connection-frame-changed = 它被篡改、重复或打乱了顺序

connection-host-away = 该主机未连接到此服务器。
connection-host-replaced = 此主机已重新连接。如果并非如此，说明有人在使用其数据目录的副本。
connection-wrong-join-token = 加入令牌不正确。请把 COUNTERSIGN_GATEWAY_TOKEN 设为网关的令牌。
connection-wrong-version = { $peer } 使用协议 { $peer_version }，而此服务器使用 { $version }。请更新 { $older }。
connection-nothing-came = { $seconds } 秒内没有收到任何数据。
connection-frame-refused = 数据帧被拒绝：{ $cause }。
connection-frame-too-large = 它超过了 { $bytes } 字节的上限
connection-frame-undecodable = 它无法解码
connection-server-full = 此服务器已达到 { $connections } 个连接的上限。请稍后再试。
connection-address-limit = 每个地址最多 { $connections } 个连接，每秒最多新建 { $per_second } 个。请稍后再试。
connection-frame-rate = 浏览器每秒最多发送 { $frames } 帧。
connection-host-full = 该主机已连接 { $browsers } 个浏览器。
connection-congested = 与主机的链路拥塞。
connection-window-exceeded = 对方发送的数据超出了容量。

connection-gateway-no-answer = 它没有应答。
connection-gateway-status = 它返回了 { $status }。{ $explanation }
connection-gateway-no-challenge = 它没有发送质询。
connection-gateway-silent = 它不再响应。
connection-gateway-closed = 它关闭了连接。

connection-report-without-checkpoint = 无法创建检查点
connection-gateway-not-answered-yet = 它尚未响应。
