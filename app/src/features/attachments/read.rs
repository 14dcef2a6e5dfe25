//! Turns a browser's `File` into an attachment that a model can read.

use js_sys::{Reflect, Uint8Array};
use protocol::limits::{ATTACHMENT_BYTES, IMAGE_BYTES};
use protocol::{Attachment, Reason, Refusal};
use wasm_bindgen::JsValue;

use crate::browser::js;

/// The longest side of an image, in pixels. Providers scale a longer one down, or refuse it.
const IMAGE_SIDE: f64 = 2000.0;

/// The formats that every provider takes.
const COMMON_IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub async fn read_file(name: &str, mut file: JsValue) -> Result<Attachment, Refusal> {
    if js::get_number(&file, "size") > ATTACHMENT_BYTES as f64 {
        return Err(Attachment::too_large());
    }

    let media_type = js::get_string(&file, "type");
    if media_type.starts_with("image/") && !media_type.contains("svg") {
        file = fit_image(file, &media_type).await.map_err(unreadable)?;
    }

    let buffer = js::call(&file, "arrayBuffer", &[])
        .await
        .map_err(unreadable)?;
    Attachment::new(name, Uint8Array::new(&buffer).to_vec().into())
}

/// Makes the refusal for a file that the browser cannot read. The app has its own words for it.
fn unreadable(_: JsValue) -> Refusal {
    Refusal::new(Reason::AttachmentType, "")
}

/// Turns an image that a provider would refuse into a JPEG that it takes. A damaged one fails here.
async fn fit_image(file: JsValue, media_type: &str) -> Result<JsValue, JsValue> {
    let window = js::global("window");
    let bitmap = js::call(&window, "createImageBitmap", std::slice::from_ref(&file)).await?;
    let width = js::get_number(&bitmap, "width");
    let height = js::get_number(&bitmap, "height");
    let scale = (IMAGE_SIDE / width.max(height)).min(1.0);

    let is_small = scale == 1.0 && js::get_number(&file, "size") <= IMAGE_BYTES as f64;
    if is_small && COMMON_IMAGE_TYPES.contains(&media_type) {
        return Ok(file);
    }
    to_jpeg(bitmap, (width * scale).ceil(), (height * scale).ceil()).await
}

/// Draws a bitmap on white, since JPEG has no transparency.
async fn to_jpeg(bitmap: JsValue, width: f64, height: f64) -> Result<JsValue, JsValue> {
    let canvas = js::construct("OffscreenCanvas", &[width.into(), height.into()])?;
    let context = js::call_now(&canvas, "getContext", &["2d".into()])?;
    let area = [0.0, 0.0, width, height].map(JsValue::from);

    Reflect::set(&context, &"fillStyle".into(), &"white".into())?;
    js::call_now(&context, "fillRect", &area)?;
    js::call_now(&context, "drawImage", &[&[bitmap][..], &area].concat())?;

    let options = js::json(r#"{"type": "image/jpeg", "quality": 0.88}"#);
    js::call(&canvas, "convertToBlob", &[options]).await
}
