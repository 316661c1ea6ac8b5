#include <gmock/gmock.h>
#include <poll.h>
#include <sys/socket.h>

#include <random>

#include "lib/rpc/cri_client.h"
#include "lib/rpc/grpc_server.h"
#include "lib/rpc/grpc_wire.h"
#include "lib/rpc/unix_socket.h"
#include "tests/support/grpc_stream.h"
#include "tests/support/run.h"
#include "tests/support/tree.h"

namespace assay::rpc {
namespace {

using test::ErrorOf;
using test::Must;
using testing::AllOf;
using testing::HasSubstr;

constexpr Milliseconds kPatience = std::chrono::seconds(60);

class Grpc : public testing::Test {
 protected:
  std::unique_ptr<GrpcServer> Serve(const std::vector<std::string>& sockets) {
    return Must(GrpcServer::Start(
        sockets, {{"/t.T/Echo", [](const std::string& bytes) { return bytes; }},
                  {"/t.T/Grow", [](const std::string& bytes) { return bytes + "!"; }},
                  {"/t.T/Stream", nullptr},
                  {"/t.T/Miss", [](const std::string& why) { return Fail(Error::Kind::kNotFound, "{}", why); }},
                  {"/t.T/Wait", [this](const std::string& bytes) { return release_.Wait(kPatience) ? bytes : ""; }}}));
  }

  test::Tree tree_;
  Wakeup release_;
  std::string socket_ = tree_.Path("a.sock");
  std::unique_ptr<GrpcServer> server_ = Serve({socket_});
  GrpcClient client_{socket_};
};

TEST_F(Grpc, AStreamGetsTheLastBroadcastThenEachNewOneAndItsRepetitions) {
  constexpr std::chrono::hours kNever(1);
  server_->Broadcast("first", kNever);
  test::GrpcStream stream(socket_, "/t.T/Stream");
  EXPECT_EQ(stream.Next(), "first");
  const std::string several_frames(40 * kKiB, 'x');
  server_->Broadcast(several_frames, kNever);
  EXPECT_EQ(stream.Next(), several_frames);
  server_->Broadcast("", kNever);
  EXPECT_EQ(client_.CallBytes("/t.T/Echo", "a", kPatience), "a");
  server_->Broadcast("again", Milliseconds(5));
  for (int time = 0; time < 3; ++time) EXPECT_EQ(stream.Next(), "again");
}

TEST_F(Grpc, CarriesMessagesFromEmptyToTheLimit) {
  for (const size_t size : {size_t{0}, size_t{1}, 16 * kKiB - 5, 64 * kKiB, kMaxGrpcMessageBytes}) {
    const std::string message(size, 'x');
    EXPECT_TRUE(Must(client_.CallBytes("/t.T/Echo", message, kPatience)) == message) << size;
  }
}

TEST_F(Grpc, RefusesMessagesOverTheLimitAndGoesOn) {
  const std::string full(kMaxGrpcMessageBytes, 'x');
  EXPECT_THAT(ErrorOf(client_.CallBytes("/t.T/Grow", full, kPatience)), HasSubstr("the answer is over 16 MiB"));
  EXPECT_THAT(ErrorOf(client_.CallBytes("/t.T/Echo", full + "x", kPatience)), HasSubstr("the request is over 16 MiB"));
  EXPECT_EQ(Must(client_.CallBytes("/t.T/Echo", "a", kPatience)), "a");
}

TEST_F(Grpc, ErrorsKeepTheirKindAndText) {
  const auto missed = client_.CallBytes("/t.T/Miss", "100% née", kPatience);
  EXPECT_EQ(missed.error(), (Error{Error::Kind::kNotFound, socket_ + ": Miss: 100% née (gRPC status 5)"}));
  EXPECT_EQ(client_.CallBytes("/t.T/Other", "", kPatience).error().kind, Error::Kind::kUsage);
}

TEST_F(Grpc, ALateAnswerIsNotTakenForTheNext) {
  EXPECT_THAT(ErrorOf(client_.CallBytes("/t.T/Wait", "late", Milliseconds(20))),
              AllOf(HasSubstr(socket_), HasSubstr("no answer within 20 ms")));
  release_.Raise();
  EXPECT_EQ(Must(client_.CallBytes("/t.T/Echo", "next", kPatience)), "next");
}

TEST_F(Grpc, AStreamWithNothingToSayStaysOpenAndHoldsUpNoOtherCall) {
  EXPECT_THAT(ErrorOf(client_.CallBytes("/t.T/Stream", "", Milliseconds(50))), HasSubstr("no answer"));
  EXPECT_EQ(Must(client_.CallBytes("/t.T/Echo", "next", kPatience)), "next");
}

TEST_F(Grpc, TheClientFollowsARestartedServer) {
  Must(client_.CallBytes("/t.T/Echo", "", kPatience));
  server_.reset();
  EXPECT_FALSE(tree_.Host().Exists("/a.sock"));
  EXPECT_EQ(client_.CallBytes("/t.T/Echo", "", kPatience).error().kind, Error::Kind::kUnavailable);
  server_ = Serve({socket_});
  Must(client_.CallBytes("/t.T/Echo", "", kPatience));
  server_ = Serve({socket_});
  EXPECT_EQ(Must(client_.CallBytes("/t.T/Echo", "successor", kPatience)), "successor");
}

TEST_F(Grpc, ServesSeveralSocketsAndCallersWhileOneIsSilent) {
  const std::string deep(150, 'd');
  tree_.MakeDirectory(deep);
  const std::vector<std::string> sockets = {tree_.Path("b.sock"), tree_.Path(deep + "/c.sock")};
  const auto server = Serve(sockets);
  const Descriptor silent = Must(ConnectUnix(sockets[0]));
  std::vector<std::jthread> callers;
  callers.reserve(8);
  for (size_t caller = 0; caller < 8; ++caller) {
    callers.emplace_back([&, caller] {
      GrpcClient client(sockets[caller % 2]);
      for (int call = 0; call < 150; ++call) {
        const std::string message = fmt::format("{}/{}", caller, call);
        EXPECT_EQ(client.CallBytes("/t.T/Echo", message, kPatience).value_or("failed"), message);
      }
    });
  }
}

TEST_F(Grpc, OnlyTheOwnerMayConnectAndOtherFilesAreNotReplaced) {
  EXPECT_EQ(Must(tree_.Host().Stat("/a.sock")).st_mode & 077U, 0);
  EXPECT_THAT(ErrorOf(ListenUnix(tree_.Write("file", "kept"))), HasSubstr("not a socket"));
  EXPECT_EQ(tree_.Read("file"), "kept");
}

TEST_F(Grpc, TheServerOutlivesGarbage) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    std::string bytes = round % 4 == 0 ? "" : "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + std::string("\0\0\0\4\0\0\0\0\0", 9);
    for (int i = 0; i < 200; ++i) bytes.push_back(static_cast<char>(random() % 2 == 0 ? 0 : random() % 10));
    const Descriptor peer = Must(ConnectUnix(socket_));
    send(peer.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    ASSERT_EQ(Must(client_.CallBytes("/t.T/Echo", "alive", kPatience)), "alive");
  }
}

TEST_F(Grpc, APeerOfAnotherProtocolIsNamed) {
  const Descriptor listener = Must(ListenUnix(tree_.Path("http.sock")));
  const std::jthread peer([&] {
    pollfd wanted{listener.get(), POLLIN};
    poll(&wanted, 1, static_cast<int>(kPatience.count()));
    const Descriptor connection(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    constexpr std::string_view kAnswer = "HTTP/1.1 400 Bad Request\r\n\r\n";
    send(connection.get(), kAnswer.data(), kAnswer.size(), MSG_NOSIGNAL);
  });
  EXPECT_THAT(ErrorOf(GrpcClient(tree_.Path("http.sock")).CallBytes("/t.T/Echo", "", kPatience)),
              HasSubstr("does not speak gRPC"));
}

TEST(GrpcWire, ABodyIsExactlyOneUncompressedMessage) {
  const std::string body = FrameGrpcMessage("abc");
  EXPECT_EQ(body, std::string("\0\0\0\0\3abc", 8));
  for (const std::string& bad : {std::string(), body.substr(0, 7), body + body, "\1" + body.substr(1)}) {
    EXPECT_FALSE(UnframeGrpcMessage(bad));
  }
}

TEST(CriClient, MovesAContainer) {
  const auto update = [](const std::string& bytes) {
    EXPECT_EQ(bytes,
              "\x0a\x02"
              "c1"
              "\x12\x08\x32\x03"
              "2-3"
              "\x3a\x01"
              "1");
    return std::string();
  };
  const test::Tree tree;
  const auto server =
      Must(GrpcServer::Start({tree.Path("s")}, {{"/runtime.v1.RuntimeService/UpdateContainerResources", update}}));
  CriClient client(tree.Path("s"), kPatience);
  Must(client.UpdateCpuset("c1", {2, 3}, {1}));
}

}  // namespace
}  // namespace assay::rpc
