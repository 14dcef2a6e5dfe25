//! Hands rig a reply in whole lines. It searches an unfinished line again with every chunk, and puts no limit on one.

use bytes::Bytes;
use futures::{StreamExt, stream};
use rig_core::http_client::{
    BoxedStream, Error, HttpClientExt, LazyBody, MultipartForm, Request, Response, Result,
    StreamingResponse,
};
use rig_reqwest::ReqwestClient;
use wording::phrase;

pub(crate) const REPLY_BYTES: usize = 8 << 20;
/// One event may hold the whole reply, escaped.
const LINE_BYTES: usize = 2 * REPLY_BYTES;

pub(crate) fn too_long() -> &'static str {
    phrase!("The model's reply went past the limit of 8 MB.")
}

#[derive(Clone)]
pub(crate) struct WholeLines(pub ReqwestClient);

impl HttpClientExt for WholeLines {
    fn send<T: Into<Bytes> + Send, U: From<Bytes> + Send + 'static>(
        &self,
        request: Request<T>,
    ) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static {
        self.0.send(request)
    }

    fn send_multipart<U: From<Bytes> + Send + 'static>(
        &self,
        request: Request<MultipartForm>,
    ) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static {
        self.0.send_multipart(request)
    }

    async fn send_streaming<T: Into<Bytes> + Send>(
        &self,
        request: Request<T>,
    ) -> Result<StreamingResponse> {
        Ok(self.0.send_streaming(request).await?.map(in_lines))
    }
}

fn in_lines(chunks: BoxedStream) -> BoxedStream {
    Box::pin(stream::try_unfold(
        (chunks.fuse(), Vec::new()),
        async |(mut chunks, mut lines)| {
            while let Some(chunk) = chunks.next().await.transpose()? {
                if let Some(last) = chunk.iter().rposition(|byte| b"\r\n".contains(byte)) {
                    lines.extend_from_slice(&chunk[..=last]);
                    return Ok(Some((lines.into(), (chunks, chunk[last + 1..].to_vec()))));
                }
                lines.extend_from_slice(&chunk);
                if lines.len() > LINE_BYTES {
                    return Err(Error::Instance(too_long().into()));
                }
            }
            Ok((!lines.is_empty()).then(|| (lines.into(), (chunks, Vec::new()))))
        },
    ))
}
