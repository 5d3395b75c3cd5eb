// Logs in, and shows the page that the address names.
// A page is {title, parent, tab, needsStatus, draw(status)}, and lasts until another is opened.

import { pageName, parameters, resetScroll, restoreScroll } from "./address.js";
import { get, post } from "./api.js";
import { endRemovedCharts } from "./chart.js";
import { drawWith, h, redraw, show } from "./dom.js";
import { failoverPage } from "./failover.js";
import { gatewaysPage } from "./gateways.js";
import { groupPage, groupsPage } from "./groups.js";
import { historyPage } from "./history.js";
import { action, endWatches } from "./loading.js";
import { navigation } from "./navigation.js";
import { overviewPage } from "./overview.js";
import { rescuedPage } from "./rescued.js";
import { schemasPage, subjectPage } from "./schemas.js";
import { sitePage } from "./site.js";
import { siteGroupPage } from "./site_groups.js";
import { topicPage } from "./site_topic.js";
import { followStatus, outdated } from "./status.js";
import { linksPage, topicsPage } from "./topics.js";
import { faint, form, input, nameFileInCommands } from "./widgets.js";

const flowPages = {
  overview: overviewPage,
  topics: topicsPage,
  links: linksPage,
  groups: groupsPage,
  group: groupPage,
  failover: failoverPage,
  gateways: gatewaysPage,
  schemas: schemasPage,
  subject: subjectPage,
  rescued: rescuedPage,
  history: historyPage,
};
const sitePages = { site: sitePage, topic: topicPage, members: siteGroupPage };
const otherTabs = new BroadcastChannel("twinlog");

let session = null;
let login = null;
let page = null;
let pagesOpened = 0;
let status = null;
let notice = "";
let logoutFailure = "";
let stopFollowing = () => {};

const brand = () => h("a", { class: "brand", href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "Twinlog");

function drawLogin() {
  const fields = [
    input("Name", "user", { required: true, autocomplete: "username" }),
    input("Password", "password", { type: "password", required: true, autocomplete: "current-password" }),
  ];
  return h("main", { key: "login", class: "login card" }, brand(), h("h1", {}, "Log in"), form(fields, "Log in", login));
}

function drawAccount() {
  const who = session.user ? [h("span", {}, `${session.user} (${session.role})`), h("button", { click: leave }, "Log out")] : "Status only: no users are set";
  return h("div", { id: "account" }, who);
}

function drawPage() {
  const waits = page.needsStatus && status === null;
  return h(
    "main",
    { key: `page ${pagesOpened}`, tabindex: -1 },
    h("header", {}, page.parent && h("p", { class: "parent" }, page.parent), h("h1", {}, page.title)),
    waits ? !notice && faint("Asking the sites…") : h("div", { class: page.needsStatus && notice ? "stack stale" : "stack" }, page.draw(status)),
  );
}

function draw() {
  const skip = h("button", { class: "skip", click: () => document.querySelector("main").focus() }, "Skip to the page");
  show(document.querySelector("#console"), [
    session && h("aside", {}, skip, brand(), navigation(session, status, page.tab), drawAccount()),
    h("div", { class: "content" }, h("div", { id: "notice", role: "alert" }, [logoutFailure, notice].filter(Boolean).join(" ")), login && drawLogin(), session && drawPage()),
  ]);
  endRemovedCharts();
  restoreScroll();
}

function navigate() {
  if (!session) return;
  const pages = new Map(Object.entries({ ...(session.has_flows && flowPages), ...sitePages }));
  const name = pages.has(pageName()) ? pageName() : [...pages.keys()][0];
  endWatches();
  page = { tab: name, ...pages.get(name)(session, parameters()) };
  pagesOpened++;
  document.title = `${page.title} · Twinlog`;
  resetScroll();
  draw();
  const current = document.querySelector("aside [aria-current]");
  if (current) current.parentNode.scrollLeft = current.offsetLeft - innerWidth / 3; // On a phone the bar scrolls.
}

function onStatus(latest, failure) {
  const age = status ? ` What is shown is from ${new Date(status.time_ms).toLocaleTimeString()}.` : "";
  notice = failure ? `The status is unknown: ${failure.message}.${age}` : "";
  status = latest || (status && outdated(status));
  redraw();
}

function leave() {
  const done = () => {
    otherTabs.postMessage("loggedout");
    enter({ has_users: true });
  };
  post("logout").then(done, (failure) => {
    logoutFailure = `You are still logged in: ${failure.message}.`;
    redraw();
  });
}

function enter(data) {
  stopFollowing();
  endWatches();
  session = status = login = page = null;
  notice = logoutFailure = "";
  if (data.has_users && !data.user) {
    login = action((values) => post("login", values).then(start));
    document.title = "Twinlog";
    draw();
    return document.querySelector("input").focus();
  }
  session = data;
  nameFileInCommands(session.file);
  navigate();
  if (session.has_flows) stopFollowing = followStatus(session.flows, onStatus);
}

function start() {
  return get("session").then(enter, (failure) => {
    notice = failure.message;
    redraw();
  });
}

drawWith(draw);
addEventListener("hashchange", () => {
  navigate();
  if (session) document.querySelector("main").focus({ preventScroll: true });
});
otherTabs.addEventListener("message", () => enter({ has_users: true }));
addEventListener("loggedout", () => session && start());
start();
