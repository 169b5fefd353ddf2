// The control socket with sondectl, and the metrics with a real Prometheus.

#include <netinet/in.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/fd.h"
#include "base/file.h"
#include "harness/harness.h"
#include "runtime/control/control_protocol.h"

namespace sonde::test {
namespace {

class Control : public testing::Test {
 protected:
  void SetUp() override { REQUIRE("root program:sondectl"); }

  Process serve(const std::string& script) const {
    return Process({"sonde", "--control", path, "-e", script});
  }
  [[nodiscard]] Outcome ask(Words words) const {
    words.insert(words.begin(), {"sondectl", path});
    return run(words);
  }
  [[nodiscard]] Fd connect_and_send(std::string_view bytes) const {
    Fd client(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    EXPECT_EQ(runtime::control::connect_to(client.get(), *runtime::control::socket_address(path)), 0);
    send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    return client;
  }

  static constexpr const char* kTicking = "interval:ms:20 { @ticks = count(); }";
  Scratch scratch;
  std::string path = scratch.path("control");
};

TEST_F(Control, CputraceOnARunningServerThroughAWholeCycle) {
  REQUIRE("program:redis-server");
  const std::string redis_socket = scratch.path("redis");
  Process redis({"redis-server", "--port", "0", "--unixsocket", redis_socket, "--save", ""},
                {.directory = scratch.path()});
  ASSERT_TRUE(redis.wait_for("accept connections"));
  const auto ping = [&](int times) {
    EXPECT_TRUE(succeeded(run({"redis-cli", "-s", redis_socket, "-r", std::to_string(times), "ping"})));
  };
  const auto calls = [&] { return ask({"dump", "@cost", "calls"}); };

  const std::string pid = std::to_string(redis.pid());
  Process trace({"sonde", "-p", pid, "--paused", "--control", path, source_path("tools/cputrace.bt"),
                 "/proc/" + pid + "/exe", "pingCommand"});
  ASSERT_TRUE(eventually([&] { return ask({"status"}).out.starts_with("state: stopped"); }))
      << trace.so_far();
  ping(3);
  EXPECT_TRUE(printed(calls(), ""));

  EXPECT_TRUE(printed(ask({"start"}), ""));
  ping(50);
  EXPECT_TRUE(printed(calls(), "@cost:\nkey          calls\npingCommand     50"));
  EXPECT_TRUE(printed_match(ask({"dump"}),
                            R"(calls +wall_ns +cpu_ns +faults +switches\npingCommand +50 +[1-9]\d* +[1-9])"));

  EXPECT_TRUE(printed(ask({"reset"}), ""));
  ping(7);
  EXPECT_TRUE(printed_match(ask({"-f", "json", "stop"}), R"("state": "stopped")"));
  ping(5);
  EXPECT_TRUE(printed(ask({"-f", "json", "dump", "cost", "calls"}),
                      R"({"type": "table", "data": {"@cost": {"pingCommand": {"calls": 7}}}})"));
  EXPECT_TRUE(refused(ask({"dump", "@cost", "cals"}), "no column cals; it has: calls, wall_ns"));
  EXPECT_TRUE(refused(ask({"dump", "@nothing"}), "no map @nothing"));

  EXPECT_TRUE(succeeded(ask({"start"})));
  ping(1);
  EXPECT_TRUE(printed_match(trace.stop(), "^pingCommand +8 "));
  EXPECT_TRUE(refused(ask({"status"}), "No such file"));
}

TEST_F(Control, OnlyAStaleSocketIsReplaced) {
  scratch.write("control", "precious");
  EXPECT_TRUE(refused(serve(kTicking).finish(), "not a socket"));
  EXPECT_EQ(contents(path), "precious");
  unlink(path.c_str());

  Process first = serve(kTicking);
  ASSERT_TRUE(first.wait_until_attached());
  EXPECT_TRUE(refused(serve(kTicking).finish(), "in use"));
  EXPECT_TRUE(succeeded(ask({"status"})));
  first.stop(SIGKILL);

  const Process second = serve(kTicking);
  ASSERT_TRUE(second.wait_until_attached());
  EXPECT_TRUE(printed_match(ask({"status"}), "^state: running"));
}

TEST_F(Control, OtherUsersAreKeptOutByTheModeAndByThePeerCheck) {
  REQUIRE("program:setpriv");
  const Process trace = serve(kTicking);
  ASSERT_TRUE(trace.wait_until_attached());
  struct stat file{};
  ASSERT_EQ(stat(path.c_str(), &file), 0);
  EXPECT_EQ(file.st_mode & 0777, 0600);

  ASSERT_EQ(chmod(scratch.path().c_str(), 0755), 0);
  const Words as_nobody = {"setpriv",
                           "--reuid=65534",
                           "--regid=65534",
                           "--clear-groups",
                           scratch.write("sondectl", contents(program("sondectl")), 0755),
                           path,
                           "stop"};
  EXPECT_TRUE(refused(run(as_nobody), "Permission denied"));
  ASSERT_EQ(chmod(path.c_str(), 0666), 0);
  EXPECT_TRUE(refused(run(as_nobody), "only root"));
  EXPECT_TRUE(printed_match(ask({"status"}), "^state: running"));
}

TEST_F(Control, SlowAndGarbledClientsStallNothing) {
  Process trace = serve(std::string("begin { for ($i : 0..50000) { @large[$i] = count(); } }") + kTicking);
  ASSERT_TRUE(trace.wait_until_attached());
  std::vector<Fd> idlers(100);
  for (Fd& idler : idlers) idler = connect_and_send("sta");
  const Fd not_reading = connect_and_send("dump\n");

  for (const std::string& garbage :
       {std::string("\xff\0\033 x\n", 6), std::string("\n"), std::string(4096, 'x')}) {
    EXPECT_TRUE(read_all(connect_and_send(garbage).get()).value_or("").starts_with("error "));
  }
  EXPECT_TRUE(eventually([&] { return has_match(ask({"dump", "@ticks"}).out, R"(@ticks: \d\d)"); }));
  EXPECT_EQ(lines(ask({"dump", "@large"}).out).size(), 50000);
  EXPECT_TRUE(succeeded(trace.stop()));
}

class Metrics : public testing::Test {
 protected:
  void SetUp() override { REQUIRE("root program:sondectl program:promtool program:prometheus"); }

  static std::string address_of(const Process& trace) {
    EXPECT_TRUE(trace.wait_for("/metrics")) << trace.so_far();
    return fmt::format("127.0.0.1:{}", number_in(trace.so_far().err, R"(http://127\.0\.0\.1:(\d+)/metrics)"));
  }
  static std::string get(const std::string& address, const std::string& path) {
    const std::string reply =
        run_shell(fmt::format(R"(exec 3<>/dev/tcp/{}; printf 'GET {} HTTP/1.0\r\n\r\n' >&3; cat <&3)",
                              replace_all(address, ":", "/"), path))
            .out;
    return reply.starts_with("HTTP/1.1 200") ? reply.substr(reply.find("\r\n\r\n") + 4) : reply;
  }
  static std::string free_address() {
    const Fd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    EXPECT_EQ(bind(probe.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    EXPECT_EQ(getsockname(probe.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
    return fmt::format("127.0.0.1:{}", ntohs(address.sin_port));
  }
};

TEST_F(Metrics, EveryKindOfMapIsCleanToPromtool) {
  const Process trace({"sonde", "--metrics", "0", "-e", R"(
      begin { @ = count(); @sum = sum(-1); @h["\"\\\n\xff"] = hist(5, 5); @waitTime_ms = quantiles(7); @s = stats(3);
              @t[(le=1, byName="x")] = (calls=count(), ns=avg(4), size=lhist(3, 0, 10, 5)); @count = 2; @text = "a";
              @spread = stddev(-3); @spread = stddev(5); }
      interval:s:100 { })"});
  const std::string address = address_of(trace);
  std::string page;
  EXPECT_TRUE(eventually([&] { return (page = get(address, "/metrics")).contains("sonde_map_total 1\n"); }))
      << page;
  EXPECT_TRUE(page.contains("sonde_wait_time_millis{quantile=\"0.99\"} 7\n")) << page;
  EXPECT_TRUE(page.contains("sonde_t_size_sum{key_le=\"1\",by_name=\"x\"} 3\n")) << page;
  EXPECT_TRUE(page.contains("# TYPE sonde_spread gauge\nsonde_spread 4\n")) << page;
  const Outcome check = run({"promtool", "check", "metrics"}, {.input = page});
  EXPECT_TRUE(succeeded(check));
  EXPECT_EQ(check.err, "");
  EXPECT_TRUE(get(address, "/").starts_with("HTTP/1.1 404"));
  EXPECT_TRUE(refused(run_script("interval:s:1 { }", {"--metrics", address}), "Address already in use"));
  EXPECT_TRUE(refused(run_script("interval:s:1 { }", {"--metrics", "70000"}), "not a port"));
}

TEST_F(Metrics, ATypedRetvalRenamesNothing) {
  const std::string program = fixture("copies");
  const Process trace({"sonde", "--metrics", "0", "-e", "span:uprobe:" + program + R"(:fails {
      $r = retval; @direct = sum(retval); @later = sum($r * 2); @own = sum(args.code); @less = sum(retval - 1); })",
                       "-c", fmt::format("sh -c '{}; exec sleep 100'", program), "--follow"});
  const std::string address = address_of(trace);
  std::string page;
  EXPECT_TRUE(eventually([&] { return (page = get(address, "/metrics")).contains("sonde_less -23\n"); }))
      << page;
  for (const char* line : {"sonde_direct_total -22\n", "sonde_later_total -44\n", "sonde_own 22\n"})
    EXPECT_TRUE(page.contains(line)) << page;
}

TEST_F(Metrics, HalfSentRequestsAndABlockedLoopDelayNoScrape) {
  for (const char* action : {"", R"(system("exec sleep 1000");)"}) {
    const Process trace({"sonde", "--unsafe", "--metrics", "0", "-e",
                         fmt::format("begin {{ @n = count(); {} }} interval:s:100 {{ }}", action)});
    const std::string address = address_of(trace);
    // Far more than the server holds at once, so that waiting for them to time out would take minutes.
    const Process idlers(
        {"bash", "-c",
         fmt::format(R"(for i in $(seq 900); do exec {{fd}}<>/dev/tcp/{}; printf 'GET /met' >&$fd; done
                                         echo connected; exec sleep 1000)",
                     replace_all(address, ":", "/"))});
    ASSERT_TRUE(idlers.wait_for("connected")) << idlers.so_far();
    EXPECT_TRUE(get(address, "/metrics").contains("sonde_n_total 1\n"));
  }
}

TEST_F(Metrics, PastIntervalsKeepTheirGreatestRowsAndCountTheRest) {
  Process trace({"sonde", "--metrics", "0", "--every", "100ms", "-o", "/dev/null", "-e", R"(
      begin { for ($i : 0..70000) { @n[$i] = count(); } @n[5] = count(); } interval:s:100 { })"});
  const std::string address = address_of(trace);
  std::string page;
  ASSERT_TRUE(eventually([&] { return (page = get(address, "/metrics")).contains("metrics_full"); }));
  EXPECT_TRUE(page.contains("sonde_n_total{key=\"5\"} 2\n"));
  EXPECT_EQ(number_in(page, R"(cause="metrics_full".* (\d+))"), 70000 - 32768);
  EXPECT_EQ(number_in(page, R"(left_out\{map="@n"\} (\d+))"), 32768 - 20000);
  EXPECT_TRUE(trace.stop().err.contains("Forgot the totals of 37232 rows of @n"));
}

TEST_F(Metrics, TheScriptsClearAndZeroForgetThePastIntervalsToo) {
  Process trace({"sonde", "--metrics", "0", "--every", "50ms", "-e", R"(
      begin { @cleared = sum(100); @zeroed[len(@zeroed)] = sum(100); @kept = sum(100); } interval:s:100 { }
      self:signal:SIGUSR1 { clear(@cleared); zero(@zeroed); @cleared = sum(1); @zeroed[0] = sum(1); @kept = sum(1); })"});
  const std::string address = address_of(trace);
  ASSERT_TRUE(trace.wait_for("@kept: 100"));
  trace.send(SIGUSR1);
  EXPECT_TRUE(eventually([&] {
    const std::string page = get(address, "/metrics");
    return page.contains("sonde_kept_total 101\n") && page.contains("sonde_cleared_total 1\n") &&
           page.contains("sonde_zeroed_total{key=\"0\"} 1\n");
  })) << get(address, "/metrics");
}

TEST_F(Metrics, PrometheusAddsUpTwoBundles) {
  const Scratch scratch;
  const std::string bundle = scratch.path("bundle");
  ASSERT_TRUE(succeeded(run_script(fmt::format("uprobe:{}:record /pid == cpid/ {{ @calls[(parity=str(arg0))] "
                                               "= count(); @size = lhist(arg1, 1, 3001, 100); }}",
                                               fixture("measured")),
                                   {"--aot", bundle})));
  // The second one clears its maps at each interval, which its counters must not show.
  const Process first({"sonde-run", "--metrics", "0", "-c", fixture("measured") + " 1000 stay", bundle});
  const Process second(
      {"sonde-run", "--metrics", "0", "--every", "100ms", "-c", fixture("measured") + " 3000 stay", bundle});
  const std::string config =
      scratch.write("prometheus.yml", fmt::format(R"(
scrape_configs:
  - job_name: sonde
    scrape_interval: 1s
    static_configs: [targets: ["{}", "{}"]]
)",
                                                  address_of(first), address_of(second)));
  const std::string address = free_address();
  const Process prometheus({"prometheus", "--config.file=" + config,
                            "--storage.tsdb.path=" + scratch.path("data"),
                            "--web.listen-address=" + address});
  const auto answers = [&](const std::string& query, const std::string& value) {
    Outcome result;
    EXPECT_TRUE(eventually([&] {
      result = run({"promtool", "query", "instant", "http://" + address, query});
      return result.out.contains("=> " + value + " @");
    })) << query
        << result << prometheus.so_far();
  };
  answers(R"(sum(sonde_calls_total{parity="odd"}))", "2000");
  // 1 to 1000 twice and 1001 to 3000 once: 3600 of the 4000 values are at most 2600.
  answers("histogram_quantile(0.9, sum by (le) (sonde_size_bucket))", "2600");
  answers("sum(sonde_size_sum)", "5002000");
  answers("sum(sonde_trace_lost_total)", "0");
}

}  // namespace
}  // namespace sonde::test
