//! A model's id stands for one server for good. Sessions name their models by id, so an id that
//! passed to another server would take their histories there.

use models::Model;
use protocol::Origin;
use store::{Store, StoreError};

/// A session whose model cannot be told from the host's has an id that starts with this. No model
/// has such an id.
const UNKNOWN_PROVIDER: &str = "earlier";

/// Gives a model its id, unless it is one of the config file's, which the user names.
///
/// A model is named for its server's address. The first path at that address keeps the plain name,
/// and any other is named for its path too.
pub(super) async fn assign_id(
    model: &mut Model,
    configured: &[Model],
    store: &Store,
) -> Result<(), StoreError> {
    let is_taken_by_config = configured
        .iter()
        .any(|other| other.id == model.id && !other.is_at_url_of(model));
    if is_taken_by_config || !claim_plain_id(model, store).await? {
        model.id = model.id_with_path();
    }
    Ok(())
}

/// Binds the model's plain id to its path, if it is free. Returns whether it stands for that path.
async fn claim_plain_id(model: &Model, store: &Store) -> Result<bool, StoreError> {
    let setting_name = format!("endpoint/{}", model.id);
    let path = model.path().into_bytes();
    let bound_path = store.setting_or_insert(&setting_name, path.clone()).await?;
    Ok(bound_path == path)
}

/// Returns the id of the one among `models` that wrote a reply.
///
/// A reply does not say which server it came from, so among several that fit, the user has to
/// choose.
pub(super) fn id_of_author(origin: &Origin, mut models: Vec<&Model>) -> String {
    models.retain(|model| model.could_have_written(origin));
    match models.first() {
        Some(first) if models.iter().all(|other| other.is_at_url_of(first)) => first.id.clone(),
        _ => format!("{UNKNOWN_PROVIDER}/{}", origin.model),
    }
}
