#include <gmock/gmock.h>
#include <httplib.h>

#include "lib/base/gzip.h"
#include "lib/kube/api/pod.h"
#include "lib/kube/informer.h"
#include "lib/kube/page_sizer.h"
#include "tests/support/run.h"

namespace assay::test {
namespace {

using testing::ElementsAre;

struct ScriptedReply {
  int status = 200;
  std::string body;
  // The connection is closed one byte before the end.
  bool breaks_off = false;
  Milliseconds delay{0};
};

// Gives its replies in order, and then 503.
class ScriptedApi {
 public:
  explicit ScriptedApi(std::vector<ScriptedReply> script, const kube::ClientOptions& options = {})
      : script_(std::move(script)) {
    server_.Get(".*",
                [this](const httplib::Request& request, httplib::Response& response) { Serve(request, response); });
    server_.set_keep_alive_max_count(1);
    const int port = server_.bind_to_any_port("127.0.0.1");
    client_.emplace(kube::Connection{.server = fmt::format("http://127.0.0.1:{}", port)}, options);
    thread_ = std::thread([this] { server_.listen_after_bind(); });
    Eventually([this] { return server_.is_running(); });
  }
  ScriptedApi(const ScriptedApi&) = delete;
  ScriptedApi& operator=(const ScriptedApi&) = delete;
  ~ScriptedApi() {
    server_.stop();
    thread_.join();
  }

  kube::Client& client() { return *client_; }
  // Each as "get" or "watch", with its resourceVersion, limit and continue, and "gzip" if it takes that.
  std::vector<std::string> Requests() {
    const MutexLock lock(mutex_);
    return requests_;
  }

 private:
  void Serve(const httplib::Request& request, httplib::Response& response) {
    const MutexLock lock(mutex_);
    const ScriptedReply reply = requests_.size() < script_.size() ? script_[requests_.size()] : ScriptedReply{503};
    std::string summary = request.has_param("watch") ? "watch" : "get";
    for (const char* key : {"resourceVersion", "limit", "continue"}) {
      if (request.has_param(key)) summary += " " + request.get_param_value(key);
    }
    const bool takes_gzip = request.get_header_value("Accept-Encoding").find("gzip") != std::string::npos;
    requests_.push_back(takes_gzip ? summary + " gzip" : summary);
    std::this_thread::sleep_for(reply.delay);
    response.status = reply.status;
    if (reply.status == 429) response.set_header("Retry-After", "0");
    if (reply.breaks_off) {
      response.set_content_provider(reply.body.size() + 1, "application/json",
                                    [reply](size_t, size_t, httplib::DataSink& sink) {
                                      sink.write(reply.body.data(), reply.body.size());
                                      return false;
                                    });
    } else if (takes_gzip) {
      response.set_header("Content-Encoding", "gzip");
      // httplib would pack a type that it knows once more.
      response.set_content(Must(Gzip(reply.body)), "application/octet-stream");
    } else {
      response.set_content(reply.body, "application/json");
    }
  }

  const std::vector<ScriptedReply> script_;
  Mutex mutex_;
  std::vector<std::string> requests_ ASSAY_GUARDED_BY(mutex_);
  httplib::Server server_;
  std::optional<kube::Client> client_;
  std::thread thread_;
};

ScriptedReply Page(std::string_view items, std::string_view next = "") {
  return {200, fmt::format(R"({{"metadata":{{"resourceVersion":"5","continue":"{}"}},"items":[{}]}})", next, items)};
}

ScriptedReply WatchLine(std::string_view type, std::string_view object) {
  return {200, fmt::format(R"({{"type":"{}","object":{}}})", type, object) + "\n"};
}

// What a Reflector asks for after a list at version 5 and these replies to its watches.
std::string RequestAfter(std::vector<ScriptedReply> replies) {
  replies.insert(replies.begin(), Page(""));
  ScriptedApi api(replies);
  const kube::Informer<kube::Pod> pods(api.client(), kube::Pods(), kube::ParsePod, [] {});
  Eventually([&] { return api.Requests().size() > replies.size(); });
  return api.Requests().at(replies.size());
}

TEST(ApiClient, WaitsForABusyServerUnlessTheRequestMayNot) {
  ScriptedApi api({{429}, {200, "{}"}, {429}});
  Must(api.client().Get(kube::Pods(), "a"));
  EXPECT_FALSE(
      api.client().Call({.verb = kube::Verb::kGet, .collection = kube::Pods(), .name = "a", .may_wait = false}));
  EXPECT_THAT(api.Requests(), ElementsAre("get", "get", "get"));
}

TEST(Reflector, ResumesWithABusyServerAndListsWhenItsVersionIsOfNoUse) {
  EXPECT_EQ(RequestAfter({{503}}), "watch 5");
  EXPECT_EQ(RequestAfter({WatchLine("ERROR", R"({"code":429})")}), "watch 5");
  for (const int status : {410, 504}) {
    EXPECT_EQ(RequestAfter({{status}}), "get 100");
    EXPECT_EQ(RequestAfter({WatchLine("ERROR", fmt::format(R"({{"code":{}}})", status))}), "get 100");
  }
  EXPECT_EQ(RequestAfter({{200, "<html>\n"}}), "get 100");
}

TEST(Reflector, ListsWhenAWholeWatchIsSilentAfterAnOutage) {
  const ScriptedReply silence;
  const ScriptedReply bookmark = WatchLine("BOOKMARK", R"({"metadata":{"resourceVersion":"6"}})");
  EXPECT_EQ(RequestAfter({{503}, silence}), "get 100");
  EXPECT_EQ(RequestAfter({{503}, bookmark, silence}), "watch 6");
  EXPECT_EQ(RequestAfter({silence}), "watch 5");
}

TEST(ApiClient, AListGoesOnPastAnEmptyPageAndAsksForLessOfOneThatIsTooLarge) {
  ScriptedApi api({Page("", "a"), {200, std::string(65 * kMiB, ' ')}, Page("{}", "b"), Page("{}")});
  EXPECT_EQ(Must(api.client().ListAll(kube::Pods(), kube::ParsePod)).size(), 2);
  EXPECT_THAT(api.Requests(), ElementsAre("get 100", "get 100 a", "get 10 a", "get 20 b"));
}

TEST(ApiClient, AListThatIsRefusedOrNeverReadableEnds) {
  ScriptedApi api({{403}, {200, "<"}, {200, "<"}, {200, "<"}});
  EXPECT_FALSE(api.client().ListAll(kube::Pods(), kube::ParsePod));
  EXPECT_FALSE(api.client().ListAll(kube::Pods(), kube::ParsePod));
  EXPECT_THAT(api.Requests(), ElementsAre("get 100", "get 100", "get 10", "get 1"));
}

TEST(ApiClient, OverASlowLinkAListAsksForLessOfAPageThatBreaksOffAndForCompression) {
  const ScriptedReply broken{.body = "{", .breaks_off = true};
  ScriptedReply slow = broken;
  slow.delay = Milliseconds(1010);
  ScriptedApi api({slow, Page("{}", "a"), Page("{}"), broken, broken, broken, {.breaks_off = true}},
                  {.adapts_to_link = true});
  const auto list = [&api] { return api.client().ListAll(kube::Pods(), kube::ParsePod); };
  EXPECT_EQ(Must(list()).size(), 2);
  // It ends once no page is smaller, and at once if the server sends nothing.
  EXPECT_FALSE(list());
  EXPECT_FALSE(list());
  EXPECT_THAT(api.Requests(), ElementsAre("get 50", "get 5 gzip", testing::EndsWith(" a gzip"), "get 50 gzip",
                                          "get 5 gzip", "get 1 gzip", "get 50 gzip"));

  ScriptedApi in_cluster({broken});
  EXPECT_FALSE(in_cluster.client().ListAll(kube::Pods(), kube::ParsePod));
  EXPECT_THAT(in_cluster.Requests(), ElementsAre("get 100"));
}

// The limits of the first four pages, where every object has this size and the server takes `wait` over each page.
std::vector<int> MeasuredPages(size_t object_bytes, size_t bytes_a_second, Milliseconds wait = Milliseconds(0)) {
  kube::PageSizer sizer = kube::PageSizer::Measuring(500, 16 * kMiB, std::chrono::seconds(30));
  std::vector<int> limits;
  while (limits.size() < 4) {
    limits.push_back(sizer.limit());
    const size_t bytes = static_cast<size_t>(sizer.limit()) * object_bytes;
    sizer.PageArrived(bytes, wait + Milliseconds(1000 * bytes / bytes_a_second));
  }
  return limits;
}

TEST(PageSizer, GrowsAsFarAsTheObjectsAndTheLinkAllow) {
  EXPECT_THAT(MeasuredPages(12 * kKiB, 20 * kMiB), ElementsAre(50, 500, 500, 500));
  EXPECT_THAT(MeasuredPages(64 * kKiB, 20 * kMiB), ElementsAre(50, 128, 128, 128));
  EXPECT_THAT(MeasuredPages(256 * kKiB, 20 * kMiB), ElementsAre(50, 32, 32, 32));
  EXPECT_THAT(MeasuredPages(10 * kKiB, 100 * kKiB), ElementsAre(50, 100, 100, 100));
  EXPECT_THAT(MeasuredPages(kKiB, 20 * kMiB, std::chrono::seconds(20)), ElementsAre(50, 50, 50, 50));
}

TEST(Reflector, ReadsAnObjectThatIsNestedTooDeeplyInAListAndInAnEvent) {
  const auto pod = [](std::string_view name) {
    return fmt::format(R"({{"metadata":{{"x":"\"[\\","managedFields":{}"]"{},"name":"{}","resourceVersion":"6"}}}})",
                       std::string(5000, '['), std::string(5000, ']'), name);
  };
  ScriptedApi api({Page(pod("listed")), WatchLine("ADDED", pod("added"))});
  const kube::Informer<kube::Pod> pods(api.client(), kube::Pods(), kube::ParsePod, [] {});
  ASSERT_TRUE(Eventually([&] { return api.Requests().size() > 2; }));
  EXPECT_THAT(pods.Get().objects, ElementsAre(testing::Key("added"), testing::Key("listed")));
}

std::string ObjectJson(std::string_view name, std::string_view uid) {
  return fmt::format(R"({{"metadata":{{"name":"{}","uid":"{}","resourceVersion":"6"}}}})", name, uid);
}

TEST(Informer, ReportsWhatAWatchMissedAndWhatNoLongerPassesItsFilter) {
  ScriptedApi api(
      {Page(ObjectJson("gone", "1") + "," + ObjectJson("replaced", "2") + "," + ObjectJson("x", "unwanted")),
       {410},
       Page(ObjectJson("replaced", "3") + "," + ObjectJson("turned", "4")),
       WatchLine("MODIFIED", ObjectJson("turned", "unwanted"))});
  std::vector<std::string> events;
  {
    const kube::Informer<std::string> uids(
        api.client(), kube::Pods(),
        {.transform =
             [](const Value& object) {
               return kube::UidOf(object) == "unwanted" ? std::nullopt : std::optional(kube::UidOf(object));
             },
         .on_upsert = [&events](const auto& uid) { events.push_back("+" + *uid); },
         .on_delete = [&events](const auto& uid) { events.push_back("-" + *uid); }});
    ASSERT_TRUE(Eventually([&] { return api.Requests().size() > 4; }));
    EXPECT_THAT(uids.Get().objects, ElementsAre(testing::Key("replaced")));
    EXPECT_EQ(*uids.Find("replaced"), "3");
  }
  EXPECT_THAT(events, ElementsAre("+1", "+2", "-1", "-2", "+3", "+4", "-4"));
}

TEST(Informer, SkipsTheLargestAndListsAgainWhenThereIsRoom) {
  const kube::InformerOptions<std::string> options{
      .transform = kube::UidOf, .size_of = [](const std::string& uid) { return uid.size(); }, .max_bytes = 6};
  const ScriptedReply both = Page(ObjectJson("large", "12345") + "," + ObjectJson("small", "123"));
  ScriptedApi api(
      {{404}, both, both, WatchLine("DELETED", ObjectJson("small", "123")), Page(ObjectJson("large", "12345"))});
  const auto list_once = [&] {
    return Must(kube::Informer<std::string>::ListOnce(api.client(), kube::Pods(), options));
  };
  EXPECT_EQ(list_once().state, kube::SyncState::kMissing);
  EXPECT_THAT(list_once().skipped, ElementsAre("large"));

  const kube::Informer<std::string> uids(api.client(), kube::Pods(), options);
  ASSERT_TRUE(Eventually([&] { return uids.Find("large") != nullptr; }));
  EXPECT_EQ(api.Requests().at(4), "get 100");
}

}  // namespace
}  // namespace assay::test
