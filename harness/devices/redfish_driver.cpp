#include "harness/devices/redfish_driver.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "harness/devices/thread_reply.h"

namespace wireproof {
namespace {

using Json = nlohmann::json;

constexpr std::size_t largest_body = 1 << 20;
constexpr const char* systems_path = "/redfish/v1/Systems";

std::size_t keep_body(char* data, std::size_t /*one*/, std::size_t size, void* target) {
  auto& body = *static_cast<std::string*>(target);
  return body.append(data, size).size() > largest_body ? 0 : size;
}

int stop_if_asked(void* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<std::stop_token*>(stop)->stop_requested() ? 1 : 0;
}

const char* reset_type(const std::string& command) {
  return command == "power-on" ? "On" : "ForceOff";
}

/// One HTTPS connection. It follows no redirect, so the password goes to one host only.
class Connection {
 public:
  Connection(const RedfishConfig& config, const std::string& password, std::stop_token stop)
      : url_(config.url), stop_(std::move(stop)) {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERNAME, config.user.c_str());
    set(CURLOPT_PASSWORD, password.c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_WRITEFUNCTION, keep_body);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, stop_if_asked);
    set(CURLOPT_XFERINFODATA, &stop_);
    if (!config.ca_file.empty()) set(CURLOPT_CAINFO, config.ca_file.c_str());
    if (config.pinned_key.empty()) return;
    // The pin stands in for the chain and the name, which a BMC's own certificate lacks.
    set(CURLOPT_PINNEDPUBLICKEY, config.pinned_key.c_str());
    set(CURLOPT_SSL_VERIFYPEER, 0L);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
  }

  Json get(const std::string& path) {
    set(CURLOPT_HTTPGET, 1L);
    try {
      return Json::parse(request(path));
    } catch (const Disconnected& error) {
      throw TesterError(error.what());  // A request that only reads cannot act later.
    }
  }
  void post(const std::string& path, const Json& body) {
    set(CURLOPT_COPYPOSTFIELDS, body.dump().c_str());
    request(path);
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    const auto result = curl_easy_setopt(curl_.get(), option, value);
    if (result != CURLE_OK) throw TesterError(curl_easy_strerror(result));
  }

  std::string request(const std::string& path) {
    if (!path.starts_with('/')) throw TesterError("got a link to another host from " + url_);
    std::string body;
    set(CURLOPT_URL, (url_ + path).c_str());
    set(CURLOPT_WRITEDATA, &body);
    if (curl_easy_perform(curl_.get()) != CURLE_OK) {
      throw Disconnected(fmt::format("failed at {}: {}", url_, error_.data()));
    }
    long status = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (status / 100 == 2) return body;
    throw TesterError(fmt::format("got status {} from {}{}: {}", status, url_, path,
                                  status == 401 ? "the login was refused" : device_words(body)));
  }

  std::string url_;
  std::stop_token stop_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{
      curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> curl_{curl_easy_init(), curl_easy_cleanup};
};

class RedfishDriver final : public Driver {
 public:
  explicit RedfishDriver(RedfishConfig config)
      : config_(std::move(config)), password_(read_secret(config_.password)) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
  }

  bool has(const Call& call) const override { return call.command.starts_with("power-"); }

  std::unique_ptr<Reply> start(const Call& call) override {
    return std::make_unique<ThreadReply>([this, call](const std::stop_token& stop) {
      try {
        Connection connection(config_, password_, stop);
        return carry_out(call.command, connection);
      } catch (const Json::exception& error) {
        throw TesterError(
            fmt::format("got an answer that is not Redfish: {}", device_words(error.what())));
      }
    });
  }

  std::string describe(const Call& call) const override {
    if (call.command == "power-state") return "reads PowerState at " + config_.url;
    return fmt::format("posts ResetType {} to {}", reset_type(call.command), config_.url);
  }

 private:
  /// Among several systems it never guesses, since the others are not declared.
  std::string system_path(Connection& connection) const {
    if (!config_.system.empty()) return fmt::format("{}/{}", systems_path, config_.system);
    const auto members = connection.get(systems_path).at("Members");
    if (members.size() == 1) return members.at(0).at("@odata.id");
    throw TesterError(fmt::format("found {} systems; name one with 'system'", members.size()));
  }

  std::string carry_out(const std::string& command, Connection& connection) const {
    const auto system = connection.get(system_path(connection));
    const auto state = system.value("PowerState", "");
    if (command == "power-state") return state == "Off" || state == "PoweringOn" ? "off" : "on";
    if (command == "power-on" && state == "On") return "";  // some refuse to do it again
    const auto& action = system.at("Actions").at("#ComputerSystem.Reset");
    const auto allowed = action.value("ResetType@Redfish.AllowableValues", Json::array());
    for (const auto* type : {"On", "ForceOff"}) {
      if (allowed.empty() || std::count(allowed.begin(), allowed.end(), type) != 0) continue;
      throw Declined(fmt::format("found that the BMC has no ResetType {}", type));
    }
    connection.post(action.at("target"), {{"ResetType", reset_type(command)}});
    return "";
  }

  RedfishConfig config_;
  std::string password_;
};

}  // namespace

std::unique_ptr<Driver> make_redfish_driver(const RedfishConfig& config) {
  return std::make_unique<RedfishDriver>(config);
}

}  // namespace wireproof
