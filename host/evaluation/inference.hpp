// Applies a trained model to new clips. Both functions throw InputError, and both responses have
// "notes" about input that was not used.
#pragma once

#include "config/worker_requests.hpp"

namespace skelbench {

/// Returns "rows", with `top_k` rows of [clip, class index, class name, probability] for each clip,
/// and the counts of "labelled" and "correct" clips.
Json predict_classes(const PredictRequest& request);

/// Writes the clips' features to `request.output_file`, and returns {"shape": [clips, features]}.
Json embed_clips(const EmbedRequest& request);

}  // namespace skelbench
