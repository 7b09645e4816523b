#include "core/http.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <new>

#include "core/authorities.h"
#include "core/fail.h"
#include "core/text.h"

namespace tailrace {
namespace {

using std::chrono::milliseconds;

constexpr std::chrono::seconds kMaxSilence(120);
constexpr milliseconds kConnectTimeout(20'000);
constexpr int kSocketBytes = 128 << 10;
/// libcurl would empty each socket, which can hold megabytes, before anything is decoded.
constexpr size_t kBytesPerTurn = 512 << 10;
/// Readers take a body as it comes, so only an answer with metadata could grow this far.
constexpr size_t kMaxUntakenBytes = 256 << 20;

CURLM* NewMulti() {
  static const CURLcode kInitialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURLM* const multi = kInitialized == CURLE_OK ? curl_multi_init() : nullptr;
  if (multi == nullptr) Fail(ErrorKind::kSetup, "libcurl could not start. Raise ulimit -n.");
  curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, 64L);
  return multi;
}

std::string PercentEncode(std::string_view text, std::string_view also_kept = "") {
  std::string encoded;
  for (const char symbol : text) {
    if (absl::ascii_isalnum(symbol) || Contains(std::string_view("-._~"), symbol) ||
        Contains(also_kept, symbol)) {
      encoded += symbol;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(symbol));
    }
  }
  return encoded;
}

std::string UrlOf(const std::string& endpoint, const HttpRequest& request) {
  Names parameters;
  for (const auto& [name, value] : request.query) {
    parameters.push_back(value.empty() ? name : name + '=' + PercentEncode(value));
  }
  return endpoint + PercentEncode(request.path, "/") + '?' + Join(parameters, "&");
}

Names HeaderLines(const HttpRequest& request) {
  // A name alone keeps libcurl from adding that header.
  Names lines{"Expect:"};
  if (!request.headers.contains("Content-Type")) lines.emplace_back("Content-Type:");
  for (const auto& [name, value] : request.headers) {
    if (std::ranges::any_of(value, absl::ascii_iscntrl)) {
      Fail(ErrorKind::kInvalidArgument,
           "The header {} would hold a line break or another control character. Check access_id, "
           "security_token and region.",
           name);
    }
    lines.push_back(fmt::format("{}: {}", name, value));
  }
  return lines;
}

}  // namespace

Http::Http(std::stop_token stop) : stop_(std::move(stop)), multi_(NewMulti(), curl_multi_cleanup) {}

void Http::Advance(Deadline deadline) {
  ThrowIfStopped(stop_);
  if (Perform({})) return;
  const std::stop_callback on_stop(stop_, [this] { curl_multi_wakeup(multi_.get()); });
  const Deadline start = Clock::now();
  const milliseconds timeout = std::clamp(std::chrono::ceil<milliseconds>(deadline - start),
                                          milliseconds(0), milliseconds(1000));
  curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(timeout.count()), nullptr);
  ThrowIfStopped(stop_);
  Perform(std::min<Duration>(Clock::now() - start, timeout));
}

bool Http::Perform(Duration waited) {
  for (Transfer* transfer : transfers_) transfer->BeginTurn();
  int count = 0;
  if (const CURLMcode code = curl_multi_perform(multi_.get(), &count); code != CURLM_OK) {
    Fail(ErrorKind::kOther, "libcurl failed: {}.", curl_multi_strerror(code));
  }
  bool has_moved = false;
  while (const CURLMsg* const message = curl_multi_info_read(multi_.get(), &count)) {
    const auto is_its = [&](const Transfer* one) {
      return one->easy_.get() == message->easy_handle;
    };
    (*std::ranges::find_if(transfers_, is_its))->Finish(message->data.result);
    has_moved = true;
  }
  for (Transfer* transfer : transfers_) has_moved |= transfer->NoteProgress(waited);
  return has_moved;
}

Transfer::Transfer(Http& http, const std::string& endpoint, const HttpRequest& request)
    : http_(http), endpoint_(endpoint) {
  if (!easy_) throw std::bad_alloc();
  for (const std::string& line : HeaderLines(request)) {
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
  }
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(easy_.get(), option, value);
  };
  set(CURLOPT_URL, UrlOf(endpoint, request).c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_HTTPHEADER, headers_.get());
  set(CURLOPT_USERAGENT, "tailrace");
  // The service limits each request's speed, and HTTP/2 would put them all on one connection.
  set(CURLOPT_HTTP_VERSION, static_cast<int64_t>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // Cancelling does not wait for a name to be resolved.
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_CONNECTTIMEOUT_MS, kConnectTimeout.count());
  set(CURLOPT_ERRORBUFFER, reason_.data());
  set(CURLOPT_WRITEFUNCTION, &OnBody);
  set(CURLOPT_WRITEDATA, this);
  if (request.expects_bulk) {
    set(CURLOPT_BUFFERSIZE, int64_t{kSocketBytes});
  }
  if (const auto authorities = HostAuthorities()) set(CURLOPT_CAINFO, authorities->c_str());
  if (request.method != "GET") {
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    if (request.body.size() > kSocketBytes) set(CURLOPT_UPLOAD_BUFFERSIZE, int64_t{kSocketBytes});
  }
  http_.transfers_.push_back(this);
  curl_multi_add_handle(http_.multi_.get(), easy_.get());
}

Transfer::~Transfer() {
  curl_multi_remove_handle(http_.multi_.get(), easy_.get());
  std::erase(http_.transfers_, this);
}

int Transfer::status() const {
  int64_t code = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &code);
  return static_cast<int>(code);
}

std::string Transfer::Header(const char* name) const {
  curl_header* header = nullptr;
  if (curl_easy_header(easy_.get(), name, 0, CURLH_HEADER, -1, &header) != CURLHE_OK) return "";
  return header->value;
}

size_t Transfer::OnBody(char* bytes, size_t /*size*/, size_t count, void* self) noexcept {
  auto& transfer = *static_cast<Transfer*>(self);
  ByteBuffer& received = transfer.received_;
  transfer.turn_bytes_ += count;
  if (transfer.turn_bytes_ >= kBytesPerTurn) curl_easy_pause(transfer.easy_.get(), CURLPAUSE_RECV);
  try {
    if (received.size() < kMaxUntakenBytes) received.Append({bytes, count});
    return received.size() < kMaxUntakenBytes ? count : 0;
  } catch (const std::exception&) {
    return 0;
  }
}

void Transfer::BeginTurn() {
  if (std::exchange(turn_bytes_, 0) < kBytesPerTurn || is_done_) return;
  curl_easy_pause(easy_.get(), CURLPAUSE_CONT);
}

bool Transfer::NoteProgress(Duration waited) {
  if (is_done_) return false;
  curl_off_t down = 0;
  curl_off_t up = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_SIZE_DOWNLOAD_T, &down);
  curl_easy_getinfo(easy_.get(), CURLINFO_SIZE_UPLOAD_T, &up);
  const bool has_moved = std::exchange(moved_bytes_, down + up) != down + up;
  silence_ = has_moved ? Duration() : silence_ + waited;
  if (silence_ >= kMaxSilence) {
    curl_multi_remove_handle(http_.multi_.get(), easy_.get());
    Finish(CURLE_OPERATION_TIMEDOUT);
  }
  return has_moved || is_done_;
}

void Transfer::Finish(CURLcode result) {
  is_done_ = true;
  if (result == CURLE_OK) return;
  const std::string_view reason = reason_[0] == '\0' ? curl_easy_strerror(result) : reason_.data();
  if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE) {
    failure_ = Error(ErrorKind::kAuthentication,
                     fmt::format("The certificate of {} was refused: {}. To trust a private "
                                 "authority, name its file in SSL_CERT_FILE.",
                                 endpoint_, reason));
  } else if (result == CURLE_WRITE_ERROR) {
    failure_ = Error(ErrorKind::kData, endpoint_ + " sent a message of over 256 MB.");
  } else {
    failure_ = Error(
        result == CURLE_URL_MALFORMAT ? ErrorKind::kInvalidArgument : ErrorKind::kConnectionFailed,
        fmt::format("The request to {} failed: {}.", endpoint_, reason));
  }
}

}  // namespace tailrace
